/* SPDX-License-Identifier: GPL-2.0-only */
/* Generates seeded records of every type, and hashes a record without using the file format. */
#ifndef TESTS_SYNTHETIC_RECORDS_H
#define TESTS_SYNTHETIC_RECORDS_H

#include <string.h>

#include "base/hash.h"
#include "trace/record.h"

/* The initializers below give their members by position. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define SYNTHETIC_THREADS 5
#define SYNTHETIC_WORDS 4096
#define SYNTHETIC_DEPTH 64

struct record_generator {
	u64 state;
	u64 time;
	u64 memory[SYNTHETIC_THREADS][SYNTHETIC_WORDS];
	u64 chain[SYNTHETIC_THREADS][SYNTHETIC_DEPTH];
	u64 regs[SYNTHETIC_THREADS][TRACECAP_MAX_REGS];
	struct segment segments[TRACECAP_MAX_SEGMENTS];
	struct named_frame frames[SYNTHETIC_DEPTH];
	struct named_frame *named[SYNTHETIC_DEPTH];
	struct raw_stack stack;
};

/* A pseudo-random number below @limit, or any 64-bit number if @limit is 0. */
static inline u64 pick(struct record_generator *gen, u64 limit)
{
	u64 value = hash_pair(gen->state++, 0x5eed);

	value = hash_pair(value, value);
	return limit ? value % limit : value;
}

static inline const char *generate_text(struct record_generator *gen)
{
	static const char *const texts[] = {
		"", "main", "/usr/lib/libc.so.6", "a\nb\033[2J\xff", "std::vector<int>::push_back",
	};

	return texts[pick(gen, ARRAY_SIZE(texts))];
}

static inline u64 stack_top_of(u32 thread)
{
	return 0x7ffc00000000 + thread * 0x800000ULL;
}

static inline u64 generate_word(struct record_generator *gen, u32 thread)
{
	switch (pick(gen, 6)) {
	case 0:
		return 0;
	case 1:
		return pick(gen, 300);
	case 2:
		return stack_top_of(thread) - 8 * pick(gen, 200);
	case 3:
		return 0x400000 + 37 * pick(gen, 50);
	case 4:
		return pick(gen, 0) >> gen->state % 64;
	default:
		return -pick(gen, 3);
	}
}

static inline void generate_segments(struct record_generator *gen, u32 thread)
{
	u64 words = pick(gen, pick(gen, 20) ? 200 : SYNTHETIC_WORDS);
	const u8 *top = (const u8 *)(gen->memory[thread] + SYNTHETIC_WORDS);
	u32 count = pick(gen, 40) ? pick(gen, 3) : pick(gen, TRACECAP_MAX_SEGMENTS + 1);

	for (u64 i = words ? pick(gen, 12) : 0; i; i--)
		gen->memory[thread][SYNTHETIC_WORDS - 1 - pick(gen, words)] =
			generate_word(gen, thread);
	gen->segments[0] =
		(struct segment){ stack_top_of(thread) - 8 * words, top - 8 * words, 8 * words, 0 };

	/* The others overlap the first with other contents, lie at odd addresses, or wrap. */
	for (u32 i = 1; i < count; i++) {
		u64 places[] = { gen->segments[0].address + 8 * pick(gen, 9), stack_top_of(thread),
				 pick(gen, 0), -pick(gen, 64), pick(gen, 16) << 20 };
		u32 size = pick(gen, 100);

		gen->segments[i] =
			(struct segment){ places[pick(gen, ARRAY_SIZE(places))],
					  top - size - pick(gen, 50), size, pick(gen, 2) };
	}
	gen->stack.segments = gen->segments;
	gen->stack.nr_segments = count;
}

/* Puts the leaf end of the chain into frame records in the snapshot. A few overlap. */
static inline void generate_frame_records(struct record_generator *gen, u32 thread)
{
	u64 *top = gen->memory[thread] + SYNTHETIC_WORDS, below_top = gen->segments[0].size / 8;
	u64 *link = &gen->regs[thread][pick(gen, TRACECAP_MAX_REGS)];

	for (u32 i = 0; i < gen->stack.nr_chain && below_top >= 2; i++) {
		*link = stack_top_of(thread) - 8 * below_top;
		link = top - below_top;
		link[1] = gen->stack.chain[i];
		below_top -= min(below_top, pick(gen, 200) ? 2 + pick(gen, 2) : pick(gen, 2));
	}
}

static inline const struct raw_stack *generate_stack(struct record_generator *gen, u32 thread)
{
	struct raw_stack *stack = &gen->stack;
	u64 *chain = gen->chain[thread], all = BIT(TRACECAP_MAX_REGS) - 1;

	*stack = (struct raw_stack){ .flags = pick(gen, 512) };
	if (!pick(gen, 5)) {
		stack->flags |= STACK_NAMED;
		stack->verdict = pick(gen, TRACEDEC_NR_VERDICTS);
		stack->nr_named = pick(gen, pick(gen, 9) ? 4 : SYNTHETIC_DEPTH);
		stack->named = gen->named;
		for (u32 i = 0; i < stack->nr_named; i++) {
			struct named_frame *frame = gen->named[i] = &gen->frames[i];
			u64 x = pick(gen, 0);

			*frame = (struct named_frame){ generate_text(gen), "/bin/x", "", "", "" };
			if (!pick(gen, 4))
				*frame = (struct named_frame){ "f", "",	   "m",	  "0a1b",   "f.c",
							       x,   x % 9, x % 4, x % 7 < 3 };
		}
		return stack;
	}
	chain[pick(gen, SYNTHETIC_DEPTH)] = generate_word(gen, thread);
	gen->regs[thread][pick(gen, TRACECAP_MAX_REGS)] = generate_word(gen, thread);
	stack->nr_chain = pick(gen, SYNTHETIC_DEPTH);
	stack->chain = chain + SYNTHETIC_DEPTH - stack->nr_chain;
	stack->nr_kernel = pick(gen, 8);
	stack->kernel = chain + pick(gen, 4);
	stack->user =
		(struct registers){ gen->regs[thread], pick(gen, 9) ? all : pick(gen, 0) & all };
	stack->kernel_regs = (struct registers){ gen->regs[0], pick(gen, 9) ? 0 : BIT(17) - 1 };
	generate_segments(gen, thread);
	if (!pick(gen, 3))
		generate_frame_records(gen, thread);
	return stack;
}

static inline void generate_side_band(struct record_generator *gen, struct record *r)
{
	static const u8 types[] = { 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 48, 49, 50 };
	const u8 *bytes = (const u8 *)(gen->memory[0] + SYNTHETIC_WORDS - 64);
	const char *a = generate_text(gen), *b = generate_text(gen);
	u64 x = pick(gen, 0), y = pick(gen, 0) >> 20, size = pick(gen, 300);
	struct file_id file = { a, { x, 2, 3 }, x % 33, x + 1, y + 1, x + 2, y + 2 };

	r->type = types[pick(gen, ARRAY_SIZE(types))];
	if (r->type == RECORD_HOST)
		r->host = (struct host_record){ x, y, 4096, 64, 7, 9, x, y, a, b, "ab", "ls -l" };
	else if (r->type == RECORD_COUNTER)
		r->counter = (struct counter_record){ size, size / 2, x, y, x, a };
	else if (r->type == RECORD_THREAD)
		r->thread = (struct thread_record){ x % 3, y % 5, a };
	else if (r->type == RECORD_FORK)
		r->fork = (struct fork_record){ x, size ? y : ID_UNKNOWN };
	else if (r->type == RECORD_MAP)
		r->map = (struct map_record){ x % 4, x, y, size, file };
	else if (r->type == RECORD_CGROUP)
		r->cgroup.path = a;
	else if (r->type == RECORD_KERNEL_SYMBOL)
		r->symbol = (struct kernel_symbol_record){ x, y, a, b, a };
	else if (r->type == RECORD_LOSS)
		r->loss = (struct loss_record){ x % NR_LOSS_CAUSES, x, y };
	else if (r->type == RECORD_NOTE)
		r->note = (struct note_record){ a, b };
	else if (r->type == RECORD_FILE)
		r->file = (struct file_record){ file, x, y, bytes, size };
	else if (r->type == RECORD_JIT)
		r->jit = (struct jit_record){ x % 2, x, y, 12, a, bytes, size };
	else if (r->type == RECORD_KERNEL_CODE)
		r->code = (struct kernel_code_record){ x % 3, y, x, a, bytes, size };
}

/* The memory that the record points to is valid until the next call. */
static inline struct record generate_record(struct record_generator *gen)
{
	u32 thread = pick(gen, SYNTHETIC_THREADS), kind = pick(gen, 10);
	u32 other = pick(gen, 9) ? 100 + pick(gen, 9) : ID_UNKNOWN;
	struct record r = { .time = gen->time += 1 + pick(gen, 100000),
			    .cpu = pick(gen, 20) ? pick(gen, 3) : ID_UNKNOWN,
			    .pid = thread ? 100 + thread / 2 : ID_UNKNOWN,
			    .tid = thread ? 100 + thread : ID_UNKNOWN };

	if (kind < 2) {
		generate_side_band(gen, &r);
		return r;
	}
	r.type = kind < 4 ? kind : RECORD_SAMPLE;
	r.comm = pick(gen, 9) ? NULL : generate_text(gen);
	r.stack = pick(gen, 4) ? generate_stack(gen, thread) : NULL;
	if (r.type == RECORD_SAMPLE)
		r.sample = (struct sample_record){ pick(gen, 3) ? 1000 : pick(gen, 0), pick(gen, 2),
						   pick(gen, 9) ? NULL : "cycles" };
	else if (r.type == RECORD_SWITCH)
		r.sched = (struct switch_record){ other, other + 1, pick(gen, 4),
						  pick(gen, 9) ? NULL : "next" };
	else
		r.wake = (struct wake_record){ other, other, pick(gen, 4) };
	return r;
}

static inline u64 digest_bytes(const void *data, size_t size)
{
	return size ? hash_bytes(data, size) : 0;
}

static inline u64 digest_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 1;
}

#define DIGEST(...) hash_bytes((u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

static inline u64 digest_registers(const struct registers *regs)
{
	u64 sum = regs->valid;

	for (int i = 0; i < TRACECAP_MAX_REGS; i++)
		sum = regs->valid & BIT(i) ? DIGEST(sum, regs->values[i]) : sum;
	return sum;
}

static inline u64 digest_stack(const struct raw_stack *s)
{
	u64 sum = s->flags;

	for (u32 i = 0; i < s->nr_named; i++) {
		const struct named_frame *f = s->named[i];

		sum = DIGEST(sum, digest_text(f->name), digest_text(f->path),
			     digest_text(f->module), digest_text(f->build_id), digest_text(f->file),
			     f->address, f->line, f->code, f->inlined);
	}
	for (u32 i = 0; i < s->nr_segments; i++)
		sum = DIGEST(sum, s->segments[i].address, s->segments[i].kind,
			     digest_bytes(s->segments[i].data, s->segments[i].size));
	return DIGEST(sum, s->verdict, digest_bytes(s->kernel, 8 * s->nr_kernel),
		      digest_bytes(s->chain, 8 * s->nr_chain), digest_registers(&s->user),
		      digest_registers(&s->kernel_regs));
}

static inline u64 digest_file(const struct file_id *f)
{
	return DIGEST(digest_text(f->path), digest_bytes(f->build_id, f->build_id_size), f->device,
		      f->inode, f->size, f->mtime_ns);
}

static inline u64 digest_body(const struct record *r)
{
	switch (r->type) {
	case RECORD_SAMPLE:
		return DIGEST(r->sample.period, r->sample.counter,
			      digest_text(r->sample.counter_name));
	case RECORD_SWITCH:
		return DIGEST(r->sched.next_pid, r->sched.next_tid, r->sched.state,
			      digest_text(r->sched.next_comm));
	case RECORD_WAKE:
		return DIGEST(r->wake.pid, r->wake.tid, r->wake.flags);
	case RECORD_HOST:
		return DIGEST(r->host.machine, r->host.flags, r->host.page_size, r->host.nr_cpus,
			      r->host.stack_limit, r->host.chain_limit, r->host.pointer_mask,
			      r->host.realtime, digest_text(r->host.backend),
			      digest_text(r->host.kernel_release),
			      digest_text(r->host.kernel_build_id), digest_text(r->host.command));
	case RECORD_COUNTER:
		return DIGEST(r->counter.id, r->counter.group, r->counter.flags,
			      r->counter.frequency, r->counter.period,
			      digest_text(r->counter.name));
	case RECORD_THREAD:
		return DIGEST(r->thread.change, r->thread.activity, digest_text(r->thread.comm));
	case RECORD_FORK:
		return DIGEST(r->fork.parent_pid, r->fork.parent_tid);
	case RECORD_MAP:
		return DIGEST(r->map.kind, r->map.start, r->map.size, r->map.offset,
			      digest_file(&r->map.file));
	case RECORD_CGROUP:
		return digest_text(r->cgroup.path);
	case RECORD_KERNEL_SYMBOL:
		return DIGEST(r->symbol.start, r->symbol.size, digest_text(r->symbol.name),
			      digest_text(r->symbol.module), digest_text(r->symbol.build_id));
	case RECORD_LOSS:
		return DIGEST(r->loss.cause, r->loss.count, r->loss.since);
	case RECORD_NOTE:
		return DIGEST(digest_text(r->note.code), digest_text(r->note.message));
	case RECORD_FILE:
		return DIGEST(digest_file(&r->file.file), r->file.total, r->file.offset,
			      digest_bytes(r->file.data, r->file.size));
	case RECORD_JIT:
		return DIGEST(r->jit.origin, r->jit.space_time, r->jit.start, r->jit.size,
			      digest_text(r->jit.name),
			      digest_bytes(r->jit.details, r->jit.details_size));
	case RECORD_KERNEL_CODE:
		return DIGEST(r->code.kind, r->code.format, r->code.address,
			      digest_text(r->code.module),
			      digest_bytes(r->code.data, r->code.size));
	default:
		return 0;
	}
}

static inline u64 digest(const struct record *r)
{
	return DIGEST(r->type, r->time, r->cpu, r->pid, r->tid, digest_text(r->comm),
		      r->stack ? digest_stack(r->stack) : 0, digest_body(r));
}

#endif
