/* SPDX-License-Identifier: GPL-2.0-only */
/* What arch.h asks of a machine, for RISC-V 64. */
#ifndef BPF_ARCH_RISCV64_H
#define BPF_ARCH_RISCV64_H

#define RAW_REGS 32
#define RAW_PC 0
#define RAW_LR 1
#define RAW_SP 2
#define RAW_TP 4
#define RAW_FP 8
#define RAW_COMPAT_SP RAW_SP
#define NR_REGS 33
#define UCONTEXT_SP 192

struct task_struct___riscv {
	struct {
		int preempt_count;
	} __attribute__((preserve_access_index)) thread_info;
} __attribute__((preserve_access_index));

static __always_inline struct user_abi user_abi(bool compat)
{
	return (struct user_abi){ .word_size = 8, .has_frame_record = true, .frame_record = -16 };
}

static __always_inline void number_registers(__u64 *to, const __u64 *raw)
{
	to[0] = 0;
#pragma unroll
	for (int i = 1; i < RAW_REGS; i++)
		to[i] = raw[i];
	to[RAW_REGS] = raw[RAW_PC];
}

static __always_inline __u64 raw_register(__u64 number)
{
	return number % RAW_REGS;
}

/* The status register is not among the raw ones. */
static __always_inline bool in_user_mode(const __u64 *raw)
{
	return (__s64)raw[RAW_PC] > 0;
}

static __always_inline bool in_compat_mode(const __u64 *raw)
{
	return false;
}

static __always_inline __u64 compat_interrupted_sp(__u32 kind, __u64 sp, __u64 top)
{
	return 0;
}

static __always_inline __u64 saved_registers(struct task_struct *task)
{
	return bpf_task_pt_regs(task);
}

/* Interrupts are off there, and there is no NMI. */
static __always_inline bool in_entry_code(const __u64 *raw, __u64 saved)
{
	return false;
}

static __always_inline __u64 thread_pointer(struct task_struct *task, bool compat)
{
	__u64 value;

	bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)bpf_task_pt_regs(task) + RAW_TP);
	return value;
}

static __always_inline __u32 preempt_count(struct task_struct *task)
{
	return ((struct task_struct___riscv *)task)->thread_info.preempt_count;
}

/* An exchange is a full barrier. */
static __always_inline void store_release(__u64 *to, __u64 value)
{
	__sync_lock_test_and_set(to, value);
}

static __always_inline bool read_user(void *to, __u64 size, __u64 address)
{
	return !bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline void arch_init(__u64 marker)
{
}

#endif
