// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "base/strview.h"
#include "image/symbols/demangle.h"
#include "image/symbols/name_index.h"

#define RUST_HASH_SHOWN 9
#define ORPHAN_KEY 2 /* long_key_of() is odd */

/* Hashes of a name in each enum demangle_style. Each is 0 until it is needed. */
struct name_hashes {
	u64 name;
	u64 parameters;
	u64 verbose;
};

/* Look-ups fill in the last two members without a lock, since all would store the same values. */
struct name_entry {
	u32 key;
	u32 next; /* in its bucket: an index plus one */
	u32 number;
	u32 long_key; /* or 0 until it is needed */
	u32 name_hash; /* of the demangled name, or 0 until it is needed */
};

/* What a name needs to differ from another. */
enum {
	NEEDS_PARAMETERS = 1 << 0,
	NEEDS_VARIANT = 1 << 1,
	NEEDS_FILE = 1 << 2,
	NEEDS_LINE = 1 << 3,
	NEEDS_NUMBER = 1 << 4,
};

struct demangler {
	struct buffer bare;
	struct buffer text;
	bool failed;
};

void name_index_free(struct name_index *index)
{
	array_free(&index->entries);
	free(index->buckets);
	*index = (struct name_index){};
}

static u64 hash_string(const char *text)
{
	return hash_bytes(text, strlen(text));
}

/* Hashes the identifiers that a mangled name starts with. Sets @is_static if one is marked so. */
static u64 hash_identifiers(const char *name, bool *is_static)
{
	const char *at = name + 2;
	u64 hash = 0;

	at += strspn(at, "ZNrVKRO");
	if (starts_with(at, "St"))
		at += 2;
	for (;;) {
		size_t size = 0;

		if (*at == 'L') {
			*is_static = true;
			at++;
		}
		if (starts_with(at, RUST_HASH_PREFIX))
			return hash;
		/* Template arguments are a part of the name, and end no sooner than the next "E". */
		if (*at == 'I')
			return hash_pair(hash, hash_bytes(at, strcspn(at, "E")));
		while (is_digit(*at) && size < INT16_MAX)
			size = size * 10 + (*at++ - '0');
		if (!size || strnlen(at, size) < size)
			return hash;
		hash = hash_pair(hash, hash_bytes(at, size));
		at += size;
	}
}

/* Names that are the same when demangled have the same key. */
static u32 key_of(const char *name)
{
	bool is_static;

	if (starts_with(name, "_Z") || (starts_with(name, "_D") && is_digit(name[2])))
		return hash_identifiers(name, &is_static);
	return hash_pair(0, hash_bytes(name, strcspn(name, "@")));
}

/* Steps over a literal of a built-in type, such as "Lj8E", and hashes its number. */
static bool take_literal(const char **at, u64 *hash)
{
	const char *number = *at + 2;
	size_t size = is_one_of((*at)[1], "bchijlmstxy") ? strspn(number, "n0123456789") : 0;

	if (!size || number[size] != 'E')
		return false;
	*hash = hash_pair(*hash, hash_bytes(number, size));
	*at = number + size + 1;
	return true;
}

/* Steps over an identifier or a substitution, and hashes it. */
static bool take_word(const char **at, u64 *hash)
{
	const char *word = *at;
	size_t size = 0;

	if (*word == 'S')
		size = 2 + strspn(word + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	while (is_digit(*word) && size < INT16_MAX)
		size = size * 10 + (*word++ - '0');
	if (!size || strnlen(word, size) < size)
		return false;
	*hash = hash_pair(*hash, hash_bytes(word, size));
	*at = word + size;
	return true;
}

/*
 * All the members of a class template share a key, which ends in its arguments. The long key goes
 * on through plain arguments to the member, and stops at anything else. It leaves out what the
 * demangled name does not show: the bounds of packs, and which constructor or operator it is.
 */
static u32 long_key_of(const char *name)
{
	const char *at = name + 2;
	unsigned int depth = 1;
	u64 hash = 0;

	if (!starts_with(name, "_ZN") || name_has_hash(name))
		return 1;
	at += strspn(at, "NrVKRO");
	while (depth) {
		bool in_arguments = depth > 1;

		if (*at == 'E') {
			depth--;
			at++;
		} else if (*at == 'I' || (in_arguments && is_one_of(*at, "NJF"))) {
			depth++;
			at++;
		} else if (in_arguments && is_one_of(*at, "PROKVabcdefghijlmnostvwxy")) {
			hash = hash_pair(hash, *at++);
		} else if (*at == 'L' && !in_arguments) {
			at++;
		} else if (!(*at == 'L' ? take_literal(&at, &hash) : take_word(&at, &hash))) {
			break;
		}
	}
	return hash | 1;
}

bool name_is_unique(const char *name)
{
	return starts_with(name, "_R");
}

bool name_is_local(const char *name)
{
	bool is_static = false;

	/* Other local symbols of these languages are copies or clones of one function. */
	if (!is_mangled(name))
		return true;
	if (!starts_with(name, "_Z"))
		return false;
	hash_identifiers(name, &is_static);
	return is_static || strstr(name, "_GLOBAL__N") || strstr(name, "ZL") || strstr(name, "$_");
}

bool name_index_reserve(struct name_index *index, size_t count)
{
	return !count || array_reserve(&index->entries, index->entries.count + count);
}

bool name_index_add(struct name_index *index, const char *name, u32 number)
{
	struct name_entry entry = { .key = key_of(name), .number = number };

	return array_push(&index->entries, entry);
}

bool name_index_finish(struct name_index *index)
{
	index->nr_buckets = index->entries.count + 1;
	index->buckets = calloc(index->nr_buckets, sizeof(*index->buckets));
	for (size_t i = index->entries.count; index->buckets && i--;) {
		struct name_entry *entry = &index->entries.items[i];
		u32 *bucket = &index->buckets[entry->key % index->nr_buckets];

		entry->next = *bucket;
		*bucket = i + 1;
	}
	return index->buckets;
}

/* Returns Rust's hash from its "h" on, or NULL. */
static const char *rust_hash(const char *name)
{
	const char *at = NULL;

	for (; (name = strstr(name, RUST_HASH_PREFIX)); name++)
		at = name;
	return at && strlen(at) >= RUST_HASH_SIZE && at[RUST_HASH_SIZE - 1] == 'E' ? at + 2 : NULL;
}

bool name_has_hash(const char *name)
{
	return rust_hash(name);
}

/* A symbol's version and the suffix of a C++ clone are left out. The text lasts until the next call. */
static const char *spell(struct demangler *demangler, const char *name, enum demangle_style style)
{
	size_t size = strcspn(name, starts_with(name, "_Z") && !rust_hash(name) ? "@." : "@");

	buffer_clear(&demangler->bare);
	buffer_append(&demangler->bare, name, size);
	buffer_byte(&demangler->bare, '\0');
	name = demangler->bare.failed ?
		       NULL :
		       demangle_as((const char *)demangler->bare.data, style, &demangler->text);
	demangler->failed |= !name;
	return name ?: "";
}

static u64 hash_spelling(struct demangler *demangler, const char *name, enum demangle_style style)
{
	return hash_string(spell(demangler, name, style)) | 1;
}

/* The destructor that frees the object calls the plain one, and is spelled the same. */
static bool is_deleting_destructor(const char *name)
{
	const char *at = starts_with(name, "_Z") ? strstr(name, "D0Ev") : NULL;

	return at && (!at[4] || is_one_of(at[4], ".@"));
}

static const char *file_name(const struct function_id *id)
{
	return id->file ? basename(id->file) : "";
}

static u64 hash_once(struct demangler *demangler, const char *name, enum demangle_style style,
		     u64 *hash)
{
	return *hash = *hash ?: hash_spelling(demangler, name, style);
}

/* Is @other spelled like @id in this style? *@hash is that of @id. */
static bool is_spelled_alike(struct demangler *demangler, const struct function_id *id,
			     const struct function_id *other, enum demangle_style style, u64 *hash)
{
	return !strcmp(id->name, other->name) ||
	       hash_once(demangler, id->name, style, hash) ==
		       hash_spelling(demangler, other->name, style);
}

static bool is_same_place(const struct function_id *a, const struct function_id *b)
{
	if (!a->is_local || !b->is_local)
		return a->is_local == b->is_local;
	return a->instance == b->instance && a->line == b->line &&
	       !strcmp(file_name(a), file_name(b));
}

/* Returns the NEEDS_* flag that sets @id apart from @other, or 0 if they are one function. */
static unsigned int difference(struct demangler *demangler, const struct function_id *id,
			       struct name_hashes *ours, const struct function_id *other)
{
	if (!is_spelled_alike(demangler, id, other, DEMANGLE_NAME, &ours->name))
		return 0;
	if (!is_spelled_alike(demangler, id, other, DEMANGLE_PARAMETERS, &ours->parameters))
		return NEEDS_PARAMETERS;
	if (is_deleting_destructor(id->name) != is_deleting_destructor(other->name))
		return is_deleting_destructor(id->name) ? NEEDS_VARIANT : 0;
	/* Of a global and a local function, only the local one is qualified. */
	if (is_spelled_alike(demangler, id, other, DEMANGLE_VERBOSE, &ours->verbose) &&
	    (!id->is_local || is_same_place(id, other)))
		return 0;
	if (!*file_name(id))
		return NEEDS_NUMBER;
	if (strcmp(file_name(id), file_name(other)) != 0)
		return NEEDS_FILE;
	return id->line != other->line ? NEEDS_FILE | NEEDS_LINE : NEEDS_NUMBER;
}

static void append_place(struct buffer *text, const struct function_id *id,
			 const struct name_hashes *hashes, unsigned int needs)
{
	const char *hash = rust_hash(id->name);
	const char *space = *file_name(id) ? " " : "";

	if (needs & NEEDS_NUMBER && hash) {
		buffer_printf(text, " [%.*s]", RUST_HASH_SHOWN, hash);
		return;
	}
	buffer_printf(text, " [%s", file_name(id));
	if (id->line && needs & (NEEDS_LINE | NEEDS_NUMBER))
		buffer_printf(text, ":%" PRIu32, id->line);
	if (needs & NEEDS_NUMBER && id->address)
		buffer_printf(text, "%s0x%" PRIx64, space, id->address);
	else if (needs & NEEDS_NUMBER && id->is_local)
		buffer_printf(text, "%s#%" PRIu32, space, id->instance + 1);
	else if (needs & NEEDS_NUMBER)
		buffer_printf(text, "%sh%08" PRIx32, space, (u32)(hashes->verbose >> 32));
	buffer_printf(text, "]");
}

static u32 long_key_of_entry(struct name_entry *entry, describe_function_fn describe, void *arg)
{
	u32 long_key = __atomic_load_n(&entry->long_key, __ATOMIC_RELAXED);
	struct function_id id;

	if (long_key)
		return long_key;
	describe(arg, entry->number, &id);
	long_key = id.is_orphan ? ORPHAN_KEY : long_key_of(id.name);
	__atomic_store_n(&entry->long_key, long_key, __ATOMIC_RELAXED);
	return long_key;
}

/* Returns the NEEDS_* flags that set @id apart from all others. */
static unsigned int differences(struct name_index *index, struct demangler *demangler, u32 number,
				const struct function_id *id, struct name_hashes *hashes,
				describe_function_fn describe, void *arg)
{
	u32 key = key_of(id->name), long_key = 0;
	unsigned int needs = 0;
	struct name_entry *entry;

	for (u32 at = index->buckets[key % index->nr_buckets]; at; at = entry->next) {
		struct function_id other;
		u32 name_hash, hash;

		entry = &index->entries.items[at - 1];
		if (entry->key != key || entry->number == number)
			continue;
		long_key = long_key ?: long_key_of(id->name);
		if (long_key_of_entry(entry, describe, arg) != long_key)
			continue;
		name_hash = hash_once(demangler, id->name, DEMANGLE_NAME, &hashes->name);
		hash = __atomic_load_n(&entry->name_hash, __ATOMIC_RELAXED);
		if (hash && hash != name_hash)
			continue;
		describe(arg, entry->number, &other);
		hash = hash ?: hash_spelling(demangler, other.name, DEMANGLE_NAME);
		if (demangler->failed)
			break;
		__atomic_store_n(&entry->name_hash, hash, __ATOMIC_RELAXED);
		if (hash == name_hash)
			needs |= difference(demangler, id, hashes, &other);
	}
	return needs;
}

int name_index_qualify(struct name_index *index, u32 number, describe_function_fn describe,
		       void *arg, struct arena *arena, const char **name)
{
	struct demangler demangler = {};
	struct name_hashes hashes = {};
	struct buffer text = {};
	struct function_id id;
	unsigned int needs;

	if (!index->buckets && !name_index_finish(index))
		return -ENOMEM;
	describe(arg, number, &id);
	needs = differences(index, &demangler, number, &id, &hashes, describe, arg);
	if (needs & NEEDS_NUMBER)
		hash_once(&demangler, id.name, DEMANGLE_VERBOSE, &hashes.verbose);
	if (needs) {
		buffer_printf(&text, "%s%s",
			      spell(&demangler, id.name,
				    needs & NEEDS_PARAMETERS ? DEMANGLE_PARAMETERS : DEMANGLE_NAME),
			      needs & NEEDS_VARIANT ? " [deleting]" : "");
		if (needs & (NEEDS_FILE | NEEDS_NUMBER))
			append_place(&text, &id, &hashes, needs);
		*name = text.failed ? NULL : arena_copy(arena, text.data, text.size);
	}
	buffer_free(&text);
	buffer_free(&demangler.bare);
	buffer_free(&demangler.text);
	return demangler.failed || (needs && !*name) ? -ENOMEM : needs != 0;
}
