// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work whose events are hard to count.
 *
 *	counts faults	burst() takes 98% of the page faults at once, trickle() 2% over a long time
 *	counts map	spends its time in system calls on a BPF map
 *	counts spin	spends it in user mode
 */
#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define BUSY_US 400000

static void spin_us(long us)
{
	for (clock_t end = clock() + us; clock() < end;)
		for (volatile int i = 0; i < 10000; i++)
			;
}

static inline __attribute__((always_inline)) void touch_pages(long count, long pause_us)
{
	size_t page = getpagesize(), size = count * page;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "mmap");
	madvise(pages, size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++) {
		((volatile char *)pages)[i * page] = 1;
		if (pause_us)
			spin_us(pause_us);
	}
	munmap(pages, size);
}

FRAME static void trickle(void)
{
	touch_pages(1000, 300);
}

FRAME static void burst(void)
{
	for (int i = 0; i < 10; i++)
		touch_pages(4900, 0);
}

static void update_a_map(void)
{
	static char value[32768];
	uint32_t key = 0;
	union bpf_attr attr;
	int map;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_HASH;
	attr.key_size = sizeof(key);
	attr.value_size = sizeof(value);
	attr.max_entries = 4;
	map = syscall(SYS_bpf, BPF_MAP_CREATE, &attr, sizeof(attr));
	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)value;
	while (clock() < BUSY_US) {
		for (int i = 0; i < 100; i++)
			if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &attr, sizeof(attr)) ||
			    syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &attr, sizeof(attr)))
				err(1, "bpf");
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: counts faults|map|spin");
	if (!strcmp(argv[1], "faults")) {
		trickle();
		burst();
	} else if (!strcmp(argv[1], "map")) {
		update_a_map();
	} else {
		spin_us(BUSY_US);
	}
	return 0;
}
