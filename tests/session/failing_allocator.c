// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: failing_allocator ACTION FILE
 *
 * Runs an action of the library once for each allocation that it makes, and fails that one. Each
 * run must end in -ENOMEM or in the very output of a run that lacked nothing, and must leave no
 * memory and no descriptor behind. The linker sends the library's allocations here; those that
 * libc, libelf, libdw and zstd make for themselves are not seen.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tracedec/info.h>
#include <tracedec/pack.h>
#include <tracedec/validate.h>
#include <tracedec/views.h>
#include <unistd.h>

#include "base/hash.h"

#define MAX_LIVE 65536
#define MAX_OUTPUT (64 * MIB)

static struct {
	u64 count;
	u64 victim; /* from 1; 0 for none */
	void *live[MAX_LIVE];
	size_t nr_live;
} heap;

static bool is_victim(void)
{
	if (++heap.count != heap.victim)
		return false;
	errno = ENOMEM;
	return true;
}

static void *track(void *old, void *new)
{
	for (size_t i = heap.nr_live; old && i--;) {
		if (heap.live[i] == old) {
			heap.live[i] = heap.live[--heap.nr_live];
			break;
		}
	}
	if (new &&heap.nr_live == MAX_LIVE)
		abort();
	if (new)
		heap.live[heap.nr_live++] = new;
	return new;
}

/* NOLINTBEGIN: the linker chooses these names, and the lists cannot take more parentheses */
#define WRAP(name, old, parameters, arguments)                            \
	void *__real_##name parameters;                                   \
	void *__wrap_##name parameters;                                   \
	void *__wrap_##name parameters                                    \
	{                                                                 \
		void *new = is_victim() ? NULL : __real_##name arguments; \
		return new ? track(old, new) : NULL;                      \
	}

WRAP(malloc, NULL, (size_t size), (size))
WRAP(calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(realloc, old, (void *old, size_t size), (old, size))
WRAP(reallocarray, old, (void *old, size_t count, size_t size), (old, count, size))
WRAP(aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, NULL, (const char *text), (text))
WRAP(strndup, NULL, (const char *text, size_t size), (text, size))

int __wrap_asprintf(char **text, const char *format, ...);
void __wrap_free(void *data);
void __real_free(void *data);

int __wrap_asprintf(char **text, const char *format, ...)
{
	va_list args;
	int size;

	va_start(args, format);
	size = is_victim() ? -1 : vasprintf(text, format, args);
	va_end(args);
	if (size >= 0)
		track(NULL, *text);
	return size;
}

void __wrap_free(void *data)
{
	track(data, NULL);
	__real_free(data);
}
/* NOLINTEND */

static int show_profile(const char *action, struct tracedec_session *session, FILE *out,
			struct tracedec_error *err)
{
	struct tracedec_view_opts opts = { .size = sizeof(opts) };
	struct tracedec_profile *profile;
	int ret = tracedec_profile(session, 0, 0, &profile, err);

	if (ret)
		return ret;
	if (!strcmp(action, "waits")) {
		opts.time = TRACEDEC_TIME_WALL;
		opts.flags = TRACEDEC_VIEW_WAKERS;
		ret = tracedec_export_folded(profile, &opts, out, err);
	} else if (!strcmp(action, "html")) {
		ret = tracedec_export_html(session, profile, &opts, out, err);
	} else if (!strcmp(action, "pprof")) {
		ret = tracedec_export_pprof(session, profile, &opts, out, err);
	} else {
		ret = tracedec_report(session, profile, &opts, out, err);
	}
	tracedec_profile_free(profile);
	return ret;
}

static int validate(struct tracedec_session *session, FILE *out, struct tracedec_error *err)
{
	struct tracedec_validation *validation;
	int ret = tracedec_validate(session, NULL, &validation, err);

	if (ret)
		return ret;
	ret = tracedec_validation_print(validation, NULL, out, err);
	tracedec_validation_free(validation);
	return ret;
}

static int act(const char *action, const char *path, FILE *out, struct tracedec_error *err)
{
	struct tracedec_open_opts open = { .size = sizeof(open),
					   .jobs = 1,
					   .flags = TRACEDEC_OPEN_SPANS };
	struct tracedec_pack_opts pack = { .size = sizeof(pack), .open = &open };
	struct tracedec_session *session;
	char output[32];
	int ret;

	snprintf(output, sizeof(output), "/proc/self/fd/%d", fileno(out));
	pack.flags = strcmp(action, "pack-no-memory") ? 0 : TRACEDEC_PACK_NO_MEMORY;
	if (pack.flags || !strcmp(action, "pack"))
		return tracedec_pack(path, output, &pack, err);
	open.flags |= strcmp(action, "inline") ? 0 : TRACEDEC_OPEN_INLINE;
	open.flags |= strcmp(action, "validate") ? 0 : TRACEDEC_OPEN_ADDRESSES;
	ret = tracedec_open(path, &open, &session, err);
	if (ret)
		return ret;
	if (!strcmp(action, "info"))
		ret = tracedec_info(session, NULL, out, err);
	else if (!strcmp(action, "validate"))
		ret = validate(session, out, err);
	else if (!strcmp(action, "firefox"))
		ret = tracedec_export_firefox(session, NULL, out, err);
	else if (!strcmp(action, "script"))
		ret = tracedec_export_script(session, NULL, out, err);
	else
		ret = show_profile(action, session, out, err);
	tracedec_close(session);
	return ret;
}

static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < 64; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* Returns what the run did wrong, or NULL. The first run sets *@truth. */
static const char *judge_run(char **argv, u64 victim, u64 *truth, struct tracedec_error *err)
{
	static u8 output[MAX_OUTPUT];
	FILE *out = fdopen(memfd_create("output", 0), "w");
	int descriptors = count_descriptors(), ret;
	bool left_open;
	u64 hash;

	heap.count = 0;
	heap.nr_live = 0;
	heap.victim = victim;
	*err = (struct tracedec_error){};
	ret = act(argv[1], argv[2], out, err);
	left_open = count_descriptors() != descriptors;
	fflush(out);
	hash = hash_bytes(output, max(pread(fileno(out), output, sizeof(output), 0), 0));
	fclose(out);
	if (!victim)
		*truth = hash;
	if (heap.nr_live || left_open)
		return left_open ? "a descriptor is left open" : "memory is left behind";
	if (!ret)
		return hash == *truth ? NULL : "the output is different, and no error says so";
	return victim && ret == -ENOMEM && err->message[0] ? NULL : "the error is not -ENOMEM";
}

int main(int argc, char **argv)
{
	u64 truth = 0, total = 0, faults = 0;
	struct tracedec_error err;

	if (argc != 3)
		return 2;
	for (u64 victim = 0; victim <= total; victim++) {
		const char *fault = judge_run(argv, victim, &truth, &err);

		total = victim ? total : heap.count;
		if (fault)
			fprintf(stderr, "failing allocation %llu: %s (%s)\n",
				(unsigned long long)victim, fault, err.message);
		faults += fault != NULL;
	}
	printf("%llu\n", (unsigned long long)total);
	return faults != 0;
}
