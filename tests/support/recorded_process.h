/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fuzzes the reader of a runtime whose frames are on the native stack, over recorded memory of an
 * x86-64 process. tests/fuzz/record_seed.py makes the seeds. An input is:
 *
 *   the registers of one thread, by DWARF number;
 *   a byte that counts the symbols, and for each its name, a NUL and its address;
 *   ranges of memory by ascending address, each an address, a size in 32 bits, and the bytes.
 *
 * With FUZZ_READ_PID set, the memory is that process's, and each read is printed as a range. With
 * FUZZ_PRINT_FRAMES set, the names of the frames are printed.
 */
#ifndef TESTS_RECORDED_PROCESS_H
#define TESTS_RECORDED_PROCESS_H

#include "base/clock.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "support/fake_runtime.h"
#include "support/live_memory.h"

#define RECORDED_STACK_SIZE (6 * KIB)
#define RECORDED_EVENTS 3
#define MUTATED_BYTES 16

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size);

static void parse_recorded_process(struct fake_runtime *fake, struct cursor cur, u64 *regs)
{
	for (size_t i = 0; i < fake->process.arch->nr_regs; i++)
		regs[i] = cursor_u64(&cur);
	for (u8 left = cursor_u8(&cur); left && !cur.failed; left--) {
		const char *name = (const char *)cur.pos;

		if (cursor_take(&cur, strnlen(name, cursor_left(&cur)) + 1))
			fake_runtime_export(fake, name, cursor_u64(&cur));
	}
	while (cursor_left(&cur)) {
		u64 address = cursor_u64(&cur);
		u32 length = cursor_u32(&cur);
		const u8 *bytes = cursor_take(&cur, length);

		if (cur.failed)
			break;
		fake_runtime_map(fake, address, bytes, length);
	}
}

static void print_frames(const struct fake_runtime *fake)
{
	for (size_t i = 0; i < fake->stack.frames.count; i++) {
		const struct managed_function *function = fake_runtime_function(fake, i);

		puts(function ? function->name : "?");
	}
}

static void fuzz_recorded_process(const struct runtime_reader *reader, const u8 *data, size_t size)
{
	const char *live_pid = getenv("FUZZ_READ_PID");
	const struct arch *arch = &arch_x86_64;
	u8 snapshot[RECORDED_STACK_SIZE] = {};
	u64 regs[MAX_REGS] = {};
	struct segment segment = { 0, snapshot, sizeof(snapshot), SEGMENT_USER_STACK };
	struct raw_stack stack = { .flags = TRACECAP_STACK_SNAPSHOT_LIMIT,
				   .nr_segments = 1,
				   .segments = &segment,
				   .user = { regs, BIT(arch->nr_regs) - 1 } };
	struct record event = { .type = RECORD_SAMPLE, .time = clock_now(), .stack = &stack };
	struct fake_runtime fake;
	struct runtime_host host;

	fake_runtime_init(&fake, reader, arch);
	host = *fake.process.host;
	fake.process.host = &host;
	if (live_pid) {
		host.read = read_live_process;
		fake.process.pid = strtoul(live_pid, NULL, 10);
	}
	parse_recorded_process(&fake, cursor_over(data, size), regs);
	segment.address = regs[arch->sp];
	while (segment.size &&
	       !runtime_read(&fake.process, segment.address, snapshot, segment.size))
		segment.size -= min(segment.size, 256U);
	if (reader->attach(&fake.process))
		abort();
	/* The later events find their names in the cache, and check that those are still valid. */
	for (int i = 0; i < RECORDED_EVENTS; i++) {
		event.time += 2 * NSEC_PER_SEC;
		if (fake_runtime_event(&fake, &event))
			abort();
	}
	if (fake.reads > MAX_READ_BUDGET + RECORDED_EVENTS * READS_PER_EVENT)
		abort();
	if (getenv("FUZZ_PRINT_FRAMES"))
		print_frames(&fake);
	fake_runtime_free(&fake);
}

/*
 * Inserting or deleting a byte would lose every range after it, so bytes are changed in place. Half
 * the changes put the address of one range into another, which makes cycles and wrong types.
 */
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	struct fake_runtime fake = { .process.arch = &arch_x86_64 };
	u64 regs[MAX_REGS], random = hash_pair(seed, size);
	const struct fake_range *range, *target;
	size_t offset, length;
	u8 *at;

	parse_recorded_process(&fake, cursor_over(data, size), regs);
	if (!fake.ranges.count || random % 16 == 0) {
		length = min(size, sizeof(regs));
		size = length ? size : LLVMFuzzerMutate(data, size, max_size);
		if (length)
			LLVMFuzzerMutate(data, length, length);
	} else {
		range = &fake.ranges.items[hash_pair(random, 1) % fake.ranges.count];
		target = &fake.ranges.items[hash_pair(random, 2) % fake.ranges.count];
		offset = hash_pair(random, 3) % (range->size + 1) & -sizeof(u64);
		length = min(range->size - offset, (size_t)MUTATED_BYTES);
		at = data + (range->data - data) + offset;
		if (length >= sizeof(u64) && random & 16)
			memcpy(at, &(u64){ target->address | (*at & 1) }, sizeof(u64));
		else if (length)
			LLVMFuzzerMutate(at, length, length);
	}
	array_free(&fake.ranges);
	array_free(&fake.symbols);
	return size;
}

#endif
