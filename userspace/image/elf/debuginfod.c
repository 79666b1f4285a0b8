// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/progress.h"
#include "image/elf/debuginfod.h"

#define MAX_SILENCE_NS (4 * NSEC_PER_SEC)

/* clang-format off */
#define CLIENT_FUNCTIONS(X) \
	X(begin) X(end) X(find_executable) X(find_debuginfo) X(set_progressfn) X(get_url) \
	X(set_user_data) X(get_user_data)
/* clang-format on */
#define DECLARE(name) typeof(debuginfod_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LOOK_UP(name) library.name = dlsym(handle, "debuginfod_" #name);
#define IS_FOUND(name) &&library.name

static struct {
	CLIENT_FUNCTIONS(DECLARE)
	bool loaded;
} library;

struct debuginfod {
	struct progress *progress;
	bool patient; /* the user has set the client's own limit */
	pthread_mutex_t lock; /* guards all below */
	bool has_given; /* a server has sent a file */
	char warning[256];
};

/* Each has a client of its own, so that they run in parallel. */
struct request {
	struct debuginfod *servers;
	u64 began;
	bool answered;
	bool timed_out;
};

int debuginfod_new(struct debuginfod **servers)
{
	const char *urls = secure_getenv(DEBUGINFOD_URLS_ENV_VAR);

	*servers = NULL;
	if (!urls || !*urls)
		return 0;
	*servers = calloc(1, sizeof(**servers));
	if (!*servers)
		return -ENOMEM;
	(*servers)->patient = secure_getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	pthread_mutex_init(&(*servers)->lock, NULL);
	return 0;
}

void debuginfod_free(struct debuginfod *servers)
{
	if (!servers)
		return;
	pthread_mutex_destroy(&servers->lock);
	free(servers);
}

void debuginfod_show_progress(struct debuginfod *servers, struct progress *progress)
{
	servers->progress = progress;
}

static void load_library(void)
{
	/* The TLS libraries behind it leave exit handlers, so it must never be unloaded. */
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);

	if (!handle)
		return;
	CLIENT_FUNCTIONS(LOOK_UP)
	library.loaded = true CLIENT_FUNCTIONS(IS_FOUND);
	dlclose(handle);
}

/* The client has a URL from the moment at which a server starts to send. Non-zero cancels. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	struct request *request = library.get_user_data(client);
	struct debuginfod *servers = request->servers;

	if (library.get_url(client)) {
		request->answered = true;
		progress_update(servers->progress, "debuginfod: %.1f MiB of a file have come",
				(double)done / MIB);
		return 0;
	}
	progress_update(servers->progress, "debuginfod: waiting for an answer");
	request->timed_out = !servers->patient && clock_now() - request->began > MAX_SILENCE_NS;
	return request->timed_out;
}

/* One dead server among several must not cost the files of the others. */
static bool has_given_up(struct debuginfod *servers)
{
	bool given_up;

	pthread_mutex_lock(&servers->lock);
	given_up = *servers->warning && !servers->has_given;
	pthread_mutex_unlock(&servers->lock);
	return given_up;
}

static void note_result(const struct request *request, int result)
{
	struct debuginfod *servers = request->servers;

	pthread_mutex_lock(&servers->lock);
	servers->has_given |= request->answered;
	if (result < 0 && (result != -ENOENT || request->timed_out) && !*servers->warning)
		snprintf(servers->warning, sizeof(servers->warning),
			 "a server in DEBUGINFOD_URLS failed (%s), so names may be missing; %s",
			 strerror(request->timed_out ? ETIME : -result),
			 "set DEBUGINFOD_TIMEOUT to wait longer, or unset DEBUGINFOD_URLS");
	pthread_mutex_unlock(&servers->lock);
}

char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_kind kind, const u8 *build_id,
		       size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct request request = { .servers = servers, .began = clock_now() };
	debuginfod_client *client;
	char *path = NULL;
	int fd;

	pthread_once(&once, load_library);
	client = library.loaded && !has_given_up(servers) ? library.begin() : NULL;
	if (!client)
		return NULL;
	library.set_user_data(client, &request);
	library.set_progressfn(client, on_progress);
	if (kind == DEBUGINFOD_BINARY)
		fd = library.find_executable(client, build_id, (int)size, &path);
	else
		fd = library.find_debuginfo(client, build_id, (int)size, &path);
	library.end(client);
	note_result(&request, fd);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}

const char *debuginfod_warning(struct debuginfod *servers)
{
	const char *warning;

	pthread_mutex_lock(&servers->lock);
	warning = *servers->warning ? servers->warning : NULL;
	pthread_mutex_unlock(&servers->lock);
	return warning;
}
