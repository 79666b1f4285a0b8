// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "image/elf/debuginfod.h"

struct debuginfod {
	pthread_mutex_t lock; /* a client serves one thread at a time */
	bool tried;
	debuginfod_client *client;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_executable) *find_binary;
	typeof(debuginfod_find_debuginfo) *find_debug;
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
	pthread_mutex_init(&(*servers)->lock, NULL);
	return 0;
}

void debuginfod_free(struct debuginfod *servers)
{
	if (!servers)
		return;
	if (servers->client)
		servers->end(servers->client);
	pthread_mutex_destroy(&servers->lock);
	free(servers);
}

static void start_client(struct debuginfod *servers)
{
	/* The TLS libraries behind it leave exit handlers, so it must never be unloaded. */
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
	typeof(debuginfod_begin) *begin;

	servers->tried = true;
	if (!library)
		return;
	begin = dlsym(library, "debuginfod_begin");
	servers->end = dlsym(library, "debuginfod_end");
	servers->find_binary = dlsym(library, "debuginfod_find_executable");
	servers->find_debug = dlsym(library, "debuginfod_find_debuginfo");
	if (begin && servers->end && servers->find_binary && servers->find_debug)
		servers->client = begin();
	dlclose(library);
}

char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_kind kind, const u8 *build_id,
		       size_t size)
{
	char *path = NULL;
	int fd = -1;

	pthread_mutex_lock(&servers->lock);
	if (!servers->tried)
		start_client(servers);
	if (servers->client && kind == DEBUGINFOD_BINARY)
		fd = servers->find_binary(servers->client, build_id, (int)size, &path);
	else if (servers->client)
		fd = servers->find_debug(servers->client, build_id, (int)size, &path);
	pthread_mutex_unlock(&servers->lock);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
