// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/thread_local.h"

#define WORD ((s32)sizeof(u64))
#define MIN_PAGE_SIZE (4 * KIB)

/*
 * glibc keeps keys in blocks of pairs: a sequence number and the value. Its struct pthread has the
 * first block, and right after that the pointers to all blocks (nptl/descr.h).
 */
#define GLIBC_PTHREAD_WORDS 256
#define GLIBC_BLOCK_WORDS 64
#define GLIBC_BLOCKS 32

#define MUSL_KEYS 128

#define MAX_MODULES 4096
#define MAX_DTV_WORDS 128
#define MAX_TLS_WORDS 512
#define NEARBY_WORDS 16 /* the size of a module's block is not known, and the heap may follow it */

/* Returns how many words it has read. The page after the first may not be mapped. */
static size_t read_words(struct runtime_process *process, u64 address, u64 *words, size_t count)
{
	size_t first = min(count, (size_t)(MIN_PAGE_SIZE - address % MIN_PAGE_SIZE) / WORD);
	const struct remote_range ranges[] = {
		{ address, words, first * WORD },
		{ address + first * WORD, words + first, (count - first) * WORD },
	};
	size_t done;

	if (address < MIN_PAGE_SIZE || address % WORD)
		return 0;
	done = runtime_read_ranges(process, ranges, ARRAY_SIZE(ranges));
	return done == ARRAY_SIZE(ranges) ? count : done ? first : 0;
}

/* The index of the first word from @from that is @value, or @count. */
static size_t find_word(const u64 *words, size_t from, size_t count, u64 value)
{
	while (from < count && words[from] != value)
		from++;
	return from;
}

/* Returns the offset of @value among @count words at @address, or -1. */
static s32 search(struct runtime_process *process, u64 address, size_t count, u64 value)
{
	u64 words[MAX_TLS_WORDS];
	size_t read = read_words(process, address, words, count);
	size_t index = find_word(words, 0, read, value);

	return index < read ? (s32)index * WORD : -1;
}

static bool find_glibc_key(struct runtime_process *process, const struct thread_local_value *known,
			   struct tracecap_list_head *path)
{
	s32 base = (s32)(known->pthread - known->thread_pointer);
	u64 words[GLIBC_PTHREAD_WORDS];
	size_t count = read_words(process, known->pthread, words, ARRAY_SIZE(words));
	size_t blocks = GLIBC_BLOCK_WORDS;

	while (blocks < count &&
	       words[blocks] != known->pthread + (blocks - GLIBC_BLOCK_WORDS) * WORD)
		blocks++;
	for (size_t i = blocks; i < min(count, blocks + GLIBC_BLOCKS); i++) {
		s32 pointer = base + (s32)i * WORD;
		s32 offset = search(process, words[i], GLIBC_BLOCK_WORDS, known->value);

		if (offset < 0)
			continue;
		if (i == blocks)
			*path = (struct tracecap_list_head){
				1, { pointer - GLIBC_BLOCK_WORDS * WORD + offset }
			};
		else
			*path = (struct tracecap_list_head){ 2, { pointer, offset } };
		return true;
	}
	return false;
}

static bool find_musl_key(struct runtime_process *process, const struct thread_local_value *known,
			  struct tracecap_list_head *path)
{
	s32 pointer = process->arch->libc->musl_keys, offset;
	u64 self, keys;

	if (!runtime_read_word(process, known->pthread, &self) || self != known->pthread ||
	    !runtime_read_word(process, known->thread_pointer + pointer, &keys))
		return false;
	offset = search(process, keys, MUSL_KEYS, known->value);
	*path = (struct tracecap_list_head){ 2, { pointer, offset } };
	return offset >= 0;
}

bool thread_local_find_key(struct runtime_process *process, const struct thread_local_value *known,
			   struct tracecap_list_head *path)
{
	return find_glibc_key(process, known, path) || find_musl_key(process, known, path);
}

/* The blocks of modules adjoin, so the value's own block is the one that starts nearest to it. */
static size_t find_in_dtv(struct runtime_process *process, const struct thread_local_value *known,
			  bool musl, struct tracecap_list_head *paths, size_t most)
{
	const struct arch_libc *libc = process->arch->libc;
	s32 pointer = musl ? libc->musl_dtv : libc->glibc_dtv;
	size_t stride = musl ? 1 : 2, count, module = 0, found = 0;
	u64 dtv, modules, entries[MAX_DTV_WORDS], words[NEARBY_WORDS];
	s32 nearest = MAX_TLS_WORDS * WORD;

	/* musl has the number of modules in entry 0, and glibc in entry -1. */
	if (!runtime_read_word(process, known->thread_pointer + pointer, &dtv) ||
	    !runtime_read_word(process, musl ? dtv : dtv - stride * WORD, &modules) ||
	    modules > MAX_MODULES)
		return 0;
	count = read_words(process, dtv, entries,
			   min((size_t)(modules + 1) * stride, ARRAY_SIZE(entries)));
	for (size_t i = stride; i < count && nearest; i += stride) {
		s32 offset = search(process, entries[i], nearest / WORD, known->value);

		if (offset >= 0) {
			nearest = offset;
			module = i;
		}
	}
	count = module ? read_words(process, entries[module] + nearest, words, NEARBY_WORDS) : 0;
	for (size_t i = 0; found < most && (i = find_word(words, i, count, known->value)) < count;
	     i++)
		paths[found++] = (struct tracecap_list_head){
			3, { pointer, (s32)module * WORD, nearest + (s32)i * WORD }
		};
	return found;
}

size_t thread_local_find_variables(struct runtime_process *process,
				   const struct thread_local_value *known,
				   struct tracecap_list_head *paths, size_t most)
{
	return find_in_dtv(process, known, false, paths, most) ?:
		       find_in_dtv(process, known, true, paths, most);
}
