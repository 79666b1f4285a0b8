/* SPDX-License-Identifier: GPL-2.0-only */
/* What arch.h asks of a machine, for x86-64. */
#ifndef BPF_ARCH_X86_64_H
#define BPF_ARCH_X86_64_H

#define RAW_REGS 21
#define RAW_FP 4
#define RAW_ORIG_AX 15
#define RAW_PC 16
#define RAW_LR RAW_PC /* there is none */
#define RAW_CS 17
#define RAW_SP 19
#define RAW_COMPAT_SP RAW_SP
#define NR_REGS 17
#define UCONTEXT_SP 160

#define USER32_CS 0x23
#define CPU_ENTRY_AREA 0xfffffe
#define MAX_THREAD_SIZE (64 << 10)

/* A struct desc_struct holds a base in bits 16 to 39 and 56 to 63. */
#define DESCRIPTOR_BASE(word) (((word) >> 16 & 0xffffff) | (word) >> 56 << 24)

struct task_struct___x86 {
	struct {
		struct desc_struct {
			__u16 limit0;
		} tls_array[3];
		unsigned long fsbase;
	} __attribute__((preserve_access_index)) thread;
} __attribute__((preserve_access_index));

static __always_inline struct user_abi user_abi(bool compat)
{
	return (struct user_abi){
		.word_size = compat ? 4 : 8,
		.red_zone = compat ? 0 : 128,
		.has_frame_record = true,
	};
}

static const __u8 raw_order[NR_REGS] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };

static __always_inline __u64 raw_register(__u64 number)
{
	barrier_var(number);
	return number < NR_REGS ? raw_order[number] : 0;
}

static __always_inline void number_registers(__u64 *to, const __u64 *raw)
{
#pragma unroll
	for (int i = 0; i < NR_REGS; i++)
		to[i] = raw[raw_order[i]];
}

static __always_inline bool in_user_mode(const __u64 *raw)
{
	return raw[RAW_CS] & 3;
}

static __always_inline bool in_compat_mode(const __u64 *raw)
{
	return (__u16)raw[RAW_CS] == USER32_CS;
}

/* Tries the address in @frame, down to that in @read[1]. @read[0] is the result. */
LOOP_STEP find_compat_signal_frame(__u32 kind, __u32 index)
{
	struct pending_record *pending = find_pending(kind);
	__u32 words[4];

	if (!pending || pending->frame < pending->read[1])
		return 1;
	if (bpf_probe_read_user(words, sizeof(words), (void *)pending->frame)) {
		pending->frame =
			((pending->frame + sizeof(words) - 1) & -COPY_SIZE) - sizeof(words);
		return 0;
	}
	pending->frame -= sizeof(*words);
	pending->read[0] = policy_i386_signal_sp(words);
	return pending->read[0] != 0;
}
DEFINE_LOOP(find_compat_signal_frame)

__noinline __u64 compat_interrupted_sp(__u32 kind, __u64 sp, __u64 top)
{
	struct pending_record *pending = find_pending(kind);

	if (!pending)
		return 0;
	pending->frame = (top & -sizeof(__u32)) - 4 * sizeof(__u32);
	pending->read[0] = 0;
	pending->read[1] = top - sp > MAX_SIGNAL_FRAME_32 ? top - MAX_SIGNAL_FRAME_32 : sp;
	find_compat_signal_frame_loop(kind, MAX_SIGNAL_FRAME_32 / sizeof(__u32));
	return pending->read[0];
}

/* As large as the stack of a task, with and without KASAN. */
struct irq_stack {
	char stack[1];
};

/* The helper came with Linux 5.15. */
static __always_inline __u64 saved_registers(struct task_struct *task)
{
	if (HAS_HELPER(task_pt_regs))
		return bpf_task_pt_regs(task);
	return (__u64)BPF_CORE_READ(task, stack) + bpf_core_type_size(struct irq_stack) -
	       RAW_REGS * sizeof(__u64);
}

/*
 * Has an NMI come before the user's registers were all saved at @saved? See perf_get_regs_user().
 */
static __always_inline bool in_entry_code(const __u64 *raw, __u64 saved)
{
	__u64 sp = raw[RAW_SP];

	return (__s64)sp >= 0 || sp >> 40 == CPU_ENTRY_AREA || sp - saved - 1 < RAW_REGS * 8;
}

/* The TLS ABI has it point to itself. Go keeps something else there, in the midst of its heap. */
static __always_inline __u64 thread_pointer(struct task_struct *task, bool compat)
{
	struct task_struct___x86 *x86 = (void *)task;
	__u64 base = TASK_READ(x86, thread.fsbase), self = 0;

	if (compat) {
		bpf_core_read(&base, sizeof(base), &x86->thread.tls_array);
		base = DESCRIPTOR_BASE(base);
	}
	if (base)
		bpf_probe_read_user(&self, compat ? sizeof(__u32) : sizeof(self), (void *)base);
	return self == base ? base : 0;
}

static __always_inline __u32 preempt_count(struct task_struct *task)
{
	__u64 here = 0, address = (__u64)&here;
	__u32 count = 0;

	if (read_per_cpu(task, settings.preempt_count_offset, &count))
		return count;
	/* Otherwise: interrupts have a stack of their own, unless they come from user mode. */
	bpf_probe_read_kernel(&here, sizeof(here), &address);
	return here - (__u64)BPF_CORE_READ(task, stack) >= MAX_THREAD_SIZE ? HARDIRQ_MASK_7_3 : 0;
}

/* Stores are not reordered with earlier loads or stores. */
static __always_inline void store_release(__u64 *to, __u64 value)
{
	barrier();
	WRITE_ONCE(*to, value);
}

static __always_inline bool read_user(void *to, __u64 size, __u64 address)
{
	return !bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline void arch_init(__u64 marker)
{
}

#endif
