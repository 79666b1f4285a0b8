// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs code that is not mapped from its own file. With -DLIBRARY it is a library without imports.
 *
 *	moved_text copy|other LIBRARY		replaces the library's text with a copy, or other code
 *	moved_text wait LIBRARY			makes a copy, says so, and runs until it is killed
 *	moved_text archive FILE START ENTRY	maps the library that is at START in FILE
 */
#include "../recording/burn.h"

#ifdef LIBRARY
FRAME static void middle(void)
{
	volatile char room[40];

	room[0] = 1;
	burn(BATCH * 50L * room[0]);
	keep_frame();
}

FRAME void entry(void)
{
	middle();
	keep_frame();
}
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define RUN_US 400000

/* Puts the page of @entry into anonymous memory. With @shift the code lies elsewhere in it. */
static char *move_page(char *entry, size_t shift)
{
	size_t size = getpagesize();
	char *page = entry - (uintptr_t)entry % size, *saved = malloc(size);

	if (!saved)
		err(1, "malloc");
	memcpy(saved, page, size);
	if (mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != page)
		err(1, "mmap");
	memset(page, 0xcc, shift);
	memcpy(page + shift, saved, size - shift);
	free(saved);
	if (mprotect(page, size, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	return entry + shift;
}

static char *map_member(const char *path, off_t start, size_t entry)
{
	size_t size = getpagesize(), inside = entry % size;
	char *page = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY),
			  start + (off_t)(entry - inside));

	if (page == MAP_FAILED)
		err(1, "%s", path);
	return page + inside;
}

int main(int argc, char **argv)
{
	char *entry;

	if (argc == 5)
		entry = map_member(argv[2], strtol(argv[3], NULL, 0), strtoul(argv[4], NULL, 0));
	else if (argc == 3)
		entry = move_page(dlsym(dlopen(argv[2], RTLD_NOW), "entry"),
				  strcmp(argv[1], "other") ? 0 : 64);
	else
		errx(2, "name a scenario");
	puts("ready");
	fflush(stdout);
	while (cpu_us() < RUN_US || !strcmp(argv[1], "wait"))
		((void (*)(void))entry)();
	/* The library's destructors may have moved too. */
	_exit(0);
}
#endif
