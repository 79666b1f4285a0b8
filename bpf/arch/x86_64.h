/* SPDX-License-Identifier: GPL-2.0-only */
/* What arch.h asks of a machine, for x86-64. */
#ifndef BPF_ARCH_X86_64_H
#define BPF_ARCH_X86_64_H

#define RAW_REGS 21
#define RAW_FP 4
#define RAW_ORIG_AX 15
#define RAW_PC 16
#define RAW_CS 17
#define RAW_SP 19
#define NR_REGS 17
#define UCONTEXT_SP 160

#define USER32_CS 0x23
#define CPU_ENTRY_AREA 0xfffffe
#define MAX_THREAD_SIZE (64 << 10)

struct task_struct___x86 {
	struct {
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

/*
 * Has an NMI come before the user's registers were all saved at @saved? See perf_get_regs_user().
 */
static __always_inline bool in_entry_code(const __u64 *raw, __u64 saved)
{
	__u64 sp = raw[RAW_SP];

	return (__s64)sp >= 0 || sp >> 40 == CPU_ENTRY_AREA || sp - saved - 1 < RAW_REGS * 8;
}

/* The TLS ABI has it point to itself. Go keeps something else there, in the midst of its heap. */
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	__u64 base = ((struct task_struct___x86 *)task)->thread.fsbase, self = 0;

	if (base)
		bpf_probe_read_user(&self, sizeof(self), (void *)base);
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
