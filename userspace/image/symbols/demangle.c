// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

#include "base/strview.h"
#include "image/symbols/demangle.h"

/* libiberty has its own, and does not ask. */
#undef ARRAY_SIZE
#include <libiberty/demangle.h>

/* Back references let a short name stand for a text of any length. A longer one stays mangled. */
#define MAX_DEMANGLED_SIZE (256 * KIB)

/* libiberty refuses a longer C++ name, unless its caller vouches for the stack. */
#define MAX_SHORT_NAME (DEMANGLE_RECURSION_LIMIT / 2)
#define MAX_STACK_SIZE (256 * MIB)

/* The demangler for D cannot be stopped, so it gets only names that cannot grow past this. */
#define MAX_D_EXPANSION (256.0 * MIB)
#define GROWTH_PER_BACK_REFERENCE 1.45

typedef int demangler(const char *name, int options, demangle_callbackref print, void *arg);

struct demangling {
	demangler *fn;
	const char *name;
	int options;
	struct buffer *text;
	bool done;
	jmp_buf too_long;
};

static void print(const char *piece, size_t size, void *arg)
{
	struct demangling *job = arg;

	/* The demanglers with callbacks keep their state on the stack, so leaving them is safe. */
	if (job->text->size + size > MAX_DEMANGLED_SIZE)
		longjmp(job->too_long, 1);
	buffer_append(job->text, piece, size);
}

static void *run(void *arg)
{
	struct demangling *job = arg;

	buffer_clear(job->text);
	if (!setjmp(job->too_long))
		job->done = job->fn(job->name, job->options, print, job) &&
			    (job->text->size || job->text->failed);
	return NULL;
}

static size_t count_any(const char *name, const char *set)
{
	size_t count = 0;

	for (; *name; name++)
		count += is_one_of(*name, set);
	return count;
}

/*
 * libiberty's stack holds the parse tree, a few calls for each byte at worst, and a table of
 * templates (I) by references (R and O). The caller's thread may not have that much.
 */
static void run_on_large_stack(struct demangling *job)
{
	u64 table = (u64)count_any(job->name, "I") * count_any(job->name, "RO");
	u64 size = 2 * MIB + 512 * (u64)strlen(job->name) + 64 * table;
	pthread_attr_t attributes;
	pthread_t thread;

	if (size > MAX_STACK_SIZE || pthread_attr_init(&attributes))
		return;
	job->options |= DMGL_NO_RECURSE_LIMIT;
	if (!pthread_attr_setstacksize(&attributes, size) &&
	    !pthread_create(&thread, &attributes, run, job))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

static bool demangle_rust_or_cxx(const char *name, enum demangle_style style, struct buffer *text)
{
	static const int options[] = {
		[DEMANGLE_NAME] = DMGL_NO_OPTS,
		[DEMANGLE_PARAMETERS] = DMGL_PARAMS | DMGL_RET_DROP,
		[DEMANGLE_VERBOSE] = DMGL_PARAMS | DMGL_VERBOSE,
	};
	struct demangling job = {
		.fn = rust_demangle_callback, .name = name, .options = options[style], .text = text
	};

	/* Rust's older scheme is valid C++ too, so Rust has the first try. */
	if (name[1] == 'R' || strstr(name, RUST_HASH_PREFIX))
		run(&job);
	if (job.done)
		return true;
	job.fn = cplus_demangle_v3_callback;
	if (strlen(name) > MAX_SHORT_NAME)
		run_on_large_stack(&job);
	else
		run(&job);
	return job.done;
}

/* The length of a D name without the list of parameters at its end, and what follows that. */
static size_t size_without_parameters(const char *name)
{
	const char *at = strrchr(name, ')');
	int depth = 0;

	if (!at || strchr(at, '.'))
		return strlen(name);
	for (; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return at[-1] == '!' ? strlen(name) : (size_t)(at - name);
	}
	return strlen(name);
}

/*
 * libiberty's demangler of D allocates through these two, and its own versions end the program when
 * memory runs out. Ours return to demangle_d(), and leak what the demangler held.
 */
static __thread jmp_buf out_of_memory;

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

void *xrealloc(void *old, size_t size)
{
	void *grown = realloc(old, size);

	if (!grown)
		longjmp(out_of_memory, 1);
	return grown;
}

static char *demangle_whole_d(struct buffer *text)
{
	if (!setjmp(out_of_memory))
		return dlang_demangle((const char *)text->data, DMGL_DLANG);
	text->failed = true;
	return NULL;
}

static bool demangle_d(const char *name, enum demangle_style style, struct buffer *text)
{
	size_t size = strcspn(name, "."); /* without the suffix of a compiler's clone */
	double expansion = (double)size;
	char *whole;

	for (size_t i = count_any(name, "Q"); i && expansion <= MAX_D_EXPANSION; i--)
		expansion *= GROWTH_PER_BACK_REFERENCE;
	if (size > 4 * KIB || expansion > MAX_D_EXPANSION)
		return false;
	buffer_printf(text, "%.*s", (int)size, name);
	if (text->failed)
		return true;
	whole = demangle_whole_d(text);
	if (!whole)
		return text->failed;
	size = style == DEMANGLE_NAME ? size_without_parameters(whole) : strlen(whole);
	buffer_clear(text);
	buffer_append(text, whole, min(size, MAX_DEMANGLED_SIZE));
	free(whole);
	return size <= MAX_DEMANGLED_SIZE;
}

/* Reads OCaml's "$2b". Only punctuation is escaped, which tells this from a separator. */
static bool take_escape(struct strview *rest, u64 *byte)
{
	const char *at = rest->start;

	if (strview_size(*rest) < 3 || *at != '$' ||
	    !strview_hex((struct strview){ at + 1, at + 3 }, byte) || *byte > '~' ||
	    !ispunct((int)*byte))
		return false;
	rest->start += 3;
	return true;
}

/* Modules end in "__", "." or "$", by version. The number at the end is kept, as perf keeps it. */
static bool demangle_ocaml(const char *name, struct buffer *text)
{
	struct strview rest = strview_of(name + strlen("caml"));
	u64 byte;

	if (!strstr(name, "__") && !strpbrk(name, ".$"))
		return false;
	while (strview_size(rest)) {
		if (take_escape(&rest, &byte))
			buffer_byte(text, byte);
		else if (strview_skip(&rest, "__") || strview_skip(&rest, "$"))
			buffer_byte(text, '.');
		else
			buffer_byte(text, *rest.start++);
	}
	return true;
}

const char *demangle_as(const char *name, enum demangle_style style, struct buffer *scratch)
{
	bool done;

	if (!is_mangled(name))
		return name;
	buffer_clear(scratch);
	if (name[0] != '_')
		done = demangle_ocaml(name, scratch);
	else if (name[1] == 'D')
		done = demangle_d(name, style, scratch);
	else
		done = demangle_rust_or_cxx(name, style, scratch);
	if (!done)
		return name;
	buffer_byte(scratch, '\0');
	return scratch->failed ? NULL : (const char *)scratch->data;
}
