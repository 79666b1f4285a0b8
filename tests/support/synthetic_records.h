/* SPDX-License-Identifier: GPL-2.0-only */
/* Seeded records of every type, and a digest of a record that owes nothing to the file format. */
#ifndef TESTS_INVENTED_H
#define TESTS_INVENTED_H

#include <string.h>

#include "base/hash.h"
#include "trace/record.h"

/* Records are spelled out by position here. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define INVENTED_THREADS 5
#define INVENTED_WORDS 4096
#define INVENTED_DEPTH 64

struct inventor {
	u64 state;
	u64 time;
	u64 memory[INVENTED_THREADS][INVENTED_WORDS];
	u64 chain[INVENTED_THREADS][INVENTED_DEPTH];
	u64 regs[INVENTED_THREADS][TRACECAP_MAX_REGS];
	struct segment segments[TRACECAP_MAX_SEGMENTS];
	struct named_frame frames[INVENTED_DEPTH];
	struct named_frame *named[INVENTED_DEPTH];
	struct raw_stack stack;
};

static inline u64 roll(struct inventor *in, u64 limit)
{
	u64 value = hash_pair(in->state++, 0x5eed);

	value = hash_pair(value, value);
	return limit ? value % limit : value;
}

static inline const char *invent_text(struct inventor *in)
{
	static const char *const texts[] = {
		"", "main", "/usr/lib/libc.so.6", "a\nb\033[2J\xff", "std::vector<int>::push_back",
	};

	return texts[roll(in, ARRAY_SIZE(texts))];
}

static inline u64 invent_top(u32 thread)
{
	return 0x7ffc00000000 + thread * 0x800000ULL;
}

static inline u64 invent_word(struct inventor *in, u32 thread)
{
	switch (roll(in, 6)) {
	case 0:
		return 0;
	case 1:
		return roll(in, 300);
	case 2:
		return invent_top(thread) - 8 * roll(in, 200);
	case 3:
		return 0x400000 + 37 * roll(in, 50);
	case 4:
		return roll(in, 0) >> in->state % 64;
	default:
		return -roll(in, 3);
	}
}

static inline void invent_segments(struct inventor *in, u32 thread)
{
	u64 words = roll(in, roll(in, 20) ? 200 : INVENTED_WORDS);
	const u8 *top = (const u8 *)(in->memory[thread] + INVENTED_WORDS);
	u32 count = roll(in, 40) ? roll(in, 3) : roll(in, TRACECAP_MAX_SEGMENTS + 1);

	for (u64 i = words ? roll(in, 12) : 0; i; i--)
		in->memory[thread][INVENTED_WORDS - 1 - roll(in, words)] = invent_word(in, thread);
	in->segments[0] =
		(struct segment){ invent_top(thread) - 8 * words, top - 8 * words, 8 * words, 0 };

	/* The others overlap the first with other contents, lie at odd addresses, or wrap. */
	for (u32 i = 1; i < count; i++) {
		u64 places[] = { in->segments[0].address + 8 * roll(in, 9), invent_top(thread),
				 roll(in, 0), -roll(in, 64), roll(in, 16) << 20 };
		u32 size = roll(in, 100);

		in->segments[i] = (struct segment){ places[roll(in, ARRAY_SIZE(places))],
						    top - size - roll(in, 50), size, roll(in, 2) };
	}
	in->stack.segments = in->segments;
	in->stack.nr_segments = count;
}

/* Puts the leaf end of the chain into frame records in the snapshot. A few overlap. */
static inline void invent_frame_records(struct inventor *in, u32 thread)
{
	u64 *top = in->memory[thread] + INVENTED_WORDS, below_top = in->segments[0].size / 8;
	u64 *link = &in->regs[thread][roll(in, TRACECAP_MAX_REGS)];

	for (u32 i = 0; i < in->stack.nr_chain && below_top >= 2; i++) {
		*link = invent_top(thread) - 8 * below_top;
		link = top - below_top;
		link[1] = in->stack.chain[i];
		below_top -= min(below_top, roll(in, 200) ? 2 + roll(in, 2) : roll(in, 2));
	}
}

static inline const struct raw_stack *invent_stack(struct inventor *in, u32 thread)
{
	struct raw_stack *stack = &in->stack;
	u64 *chain = in->chain[thread], all = BIT(TRACECAP_MAX_REGS) - 1;

	*stack = (struct raw_stack){ .flags = roll(in, 512) };
	if (!roll(in, 5)) {
		stack->flags |= STACK_NAMED;
		stack->verdict = roll(in, TRACEDEC_NR_VERDICTS);
		stack->nr_named = roll(in, roll(in, 9) ? 4 : INVENTED_DEPTH);
		stack->named = in->named;
		for (u32 i = 0; i < stack->nr_named; i++) {
			struct named_frame *frame = in->named[i] = &in->frames[i];
			u64 x = roll(in, 0);

			*frame = (struct named_frame){ invent_text(in), "/bin/x", "", "", "" };
			if (!roll(in, 4))
				*frame = (struct named_frame){ "f", "",	   "m",	  "0a1b",   "f.c",
							       x,   x % 9, x % 4, x % 7 < 3 };
		}
		return stack;
	}
	chain[roll(in, INVENTED_DEPTH)] = invent_word(in, thread);
	in->regs[thread][roll(in, TRACECAP_MAX_REGS)] = invent_word(in, thread);
	stack->nr_chain = roll(in, INVENTED_DEPTH);
	stack->chain = chain + INVENTED_DEPTH - stack->nr_chain;
	stack->nr_kernel = roll(in, 8);
	stack->kernel = chain + roll(in, 4);
	stack->user = (struct registers){ in->regs[thread], roll(in, 9) ? all : roll(in, 0) & all };
	stack->kernel_regs = (struct registers){ in->regs[0], roll(in, 9) ? 0 : BIT(17) - 1 };
	invent_segments(in, thread);
	if (!roll(in, 3))
		invent_frame_records(in, thread);
	return stack;
}

static inline void invent_side_band(struct inventor *in, struct record *r)
{
	static const u8 types[] = { 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 48, 49, 50 };
	const u8 *bytes = (const u8 *)(in->memory[0] + INVENTED_WORDS - 64);
	const char *a = invent_text(in), *b = invent_text(in);
	u64 x = roll(in, 0), y = roll(in, 0) >> 20, size = roll(in, 300);
	struct file_id file = { a, { x, 2, 3 }, x % 33, x + 1, y + 1, x + 2, y + 2 };

	r->type = types[roll(in, ARRAY_SIZE(types))];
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
		r->symbol = (struct kernel_symbol_record){ x, y, a, b };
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

/* What the record points to lasts until the next call. */
static inline struct record invent(struct inventor *in)
{
	u32 thread = roll(in, INVENTED_THREADS), kind = roll(in, 10);
	u32 other = roll(in, 9) ? 100 + roll(in, 9) : ID_UNKNOWN;
	struct record r = { .time = in->time += 1 + roll(in, 100000),
			    .cpu = roll(in, 20) ? roll(in, 3) : ID_UNKNOWN,
			    .pid = thread ? 100 + thread / 2 : ID_UNKNOWN,
			    .tid = thread ? 100 + thread : ID_UNKNOWN };

	if (kind < 2) {
		invent_side_band(in, &r);
		return r;
	}
	r.type = kind < 4 ? kind : RECORD_SAMPLE;
	r.comm = roll(in, 9) ? NULL : invent_text(in);
	r.stack = roll(in, 4) ? invent_stack(in, thread) : NULL;
	if (r.type == RECORD_SAMPLE)
		r.sample = (struct sample_record){ roll(in, 3) ? 1000 : roll(in, 0), roll(in, 2),
						   roll(in, 9) ? NULL : "cycles" };
	else if (r.type == RECORD_SWITCH)
		r.sched = (struct switch_record){ other, other + 1, roll(in, 4),
						  roll(in, 9) ? NULL : "next" };
	else
		r.wake = (struct wake_record){ other, other, roll(in, 4) };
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
		sum = DIGEST(sum, s->segments[i].address, s->segments[i].flags,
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
			      digest_text(r->symbol.module));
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
		return DIGEST(r->code.kind, r->code.layout, r->code.address,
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
