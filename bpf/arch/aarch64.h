/* SPDX-License-Identifier: GPL-2.0-only */
/* What arch.h asks of a machine, for arm64. */
#ifndef BPF_ARCH_AARCH64_H
#define BPF_ARCH_AARCH64_H

#define RAW_REGS 34
#define RAW_FP 29
#define RAW_LR 30
#define RAW_SP 31
#define RAW_PC 32
#define RAW_PSTATE 33
#define RAW_COMPAT_SP 13
#define NR_REGS 33
#define UCONTEXT_SP 432
#define COMPAT_SIGNAL_SP_DEPTH 668 /* from the SP in a struct compat_sigframe to the end of that */
#define PSR_MODE_MASK 0xf
#define PSR_MODE32_BIT 0x10

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rq {
	struct task_struct *curr;
};

struct task_struct___arm64 {
	struct {
		__u64 preempt_count;
	} thread_info;
	struct {
		struct {
			unsigned long tp_value;
		} uw;
	} thread;
};

#pragma clang attribute pop

/* Arm and Thumb code, and GCC and Clang, each lay out a 32-bit frame in their own way. */
static __always_inline struct user_abi user_abi(bool compat)
{
	return (struct user_abi){ .word_size = compat ? 4 : 8, .has_frame_record = !compat };
}

static __always_inline __u64 raw_register(__u64 number)
{
	return number;
}

static __always_inline void number_registers(__u64 *to, const __u64 *raw)
{
#pragma unroll
	for (int i = 0; i < NR_REGS; i++)
		to[i] = raw[i];
}

static __always_inline bool in_user_mode(const __u64 *raw)
{
	return !(raw[RAW_PSTATE] & PSR_MODE_MASK);
}

static __always_inline bool in_compat_mode(const __u64 *raw)
{
	return raw[RAW_PSTATE] & PSR_MODE32_BIT;
}

static __always_inline __u64 saved_registers(struct task_struct *task)
{
	return bpf_task_pt_regs(task);
}

/*
 * Even a pseudo-NMI is masked in the entry code. But it may come in a context switch, when the page
 * tables are the next task's and current is not yet. The run queue names that task first.
 */
static __always_inline bool in_entry_code(const __u64 *raw, __u64 saved)
{
	struct task_struct *task = current_task();

	return bpf_core_field_exists(task->se.cfs_rq) &&
	       (__u64)BPF_CORE_READ(task->se.cfs_rq, rq, curr) != bpf_get_current_task();
}

static __always_inline __u64 thread_pointer(struct task_struct *task, bool compat)
{
	return ((struct task_struct___arm64 *)task)->thread.uw.tp_value;
}

static __always_inline __u32 preempt_count(struct task_struct *task)
{
	return ((struct task_struct___arm64 *)task)->thread_info.preempt_count;
}

/* An exchange is a full barrier. The JIT has it since Linux 5.18. */
static __always_inline void store_release(__u64 *to, __u64 value)
{
	__sync_lock_test_and_set(to, value);
}

/*
 * The rest reads user memory, also where it is resident but marked old.
 *
 * A core without hardware updates of the access flag, such as a Cortex-A53 or A72, faults on an old
 * page, and a program cannot wait for a fault. fork() marks all of a child's pages old, so its
 * outer frames would be out of reach until it returned to them. Such a page is found in the page
 * tables instead, and read through the kernel's linear map.
 */

/* arch/arm64/include/asm/pgtable-hwdef.h and pgtable-prot.h */
#define PTE_VALID (1ULL << 0)
#define PTE_TABLE_BIT (1ULL << 1)
#define PTE_NOT_NORMAL (6ULL << 2) /* a memory type other than MT_NORMAL and MT_NORMAL_TAGGED */
#define PTE_USER (1ULL << 6)
#define PTE_SPECIAL (1ULL << 56)
#define PTE_ADDRESS ((1ULL << 48) - 1)
#define MAX_LEVELS 4 /* cores that can have five need none of this */
#define MAX_ADDRESS_BITS 48

#define MEMSTART_ALIGN (32ULL << 20) /* the least ARM64_MEMSTART_ALIGN of any page size */
#define MEMSTART_TRIES (1 << 16) /* enough for memory that spans a TiB */

/* The width of a virtual address, or 0 if the linear map has not been found. */
__u32 address_bits;
__u64 linear_offset;

/* Whatever it is given, the result lies in the linear map, where no device is mapped. */
static __always_inline __u64 linear_address(__u64 physical)
{
	__u64 size = 1ULL << (address_bits - 1);

	return -2 * size | ((physical + linear_offset) & (size - 1));
}

/* The address bits below those that index the top table. */
static __always_inline __u32 top_shift(void)
{
	__u32 stride = settings.page_shift - 3;

	return address_bits - 1 - (address_bits - 1 - settings.page_shift) % stride;
}

static __always_inline __u64 table_entry(__u64 table, __u64 address, __u32 shift)
{
	__u64 index = address >> shift & ((1ULL << (settings.page_shift - 3)) - 1), entry;

	bpf_probe_read_kernel(&entry, sizeof(entry), (void *)(table + index * sizeof(entry)));
	return entry;
}

static __always_inline __u64 entry_address(__u64 entry, __u32 shift)
{
	return (entry & PTE_ADDRESS) >> shift << shift;
}

/* Where the linear map has the running task's @address; 0 if that is not its plain memory. */
__noinline __u64 linear_alias(__u64 address)
{
	struct task_struct *task = current_task();
	__u64 table = (__u64)BPF_CORE_READ(task, mm, pgd), entry = 0;
	__u32 shift = top_shift();

	if (!address_bits || address >> address_bits)
		return 0;
	for (int level = 0; level < MAX_LEVELS; level++) {
		entry = table_entry(table, address, shift);
		if (!(entry & PTE_VALID) || !(entry & PTE_TABLE_BIT) ||
		    shift == settings.page_shift)
			break;
		table = linear_address(entry_address(entry, settings.page_shift));
		shift -= settings.page_shift - 3;
	}
	if ((entry & (PTE_VALID | PTE_USER | PTE_NOT_NORMAL | PTE_SPECIAL)) !=
	    (PTE_VALID | PTE_USER))
		return 0;
	return linear_address(entry_address(entry, shift) | (address & ((1ULL << shift) - 1)));
}

static __always_inline bool read_old_page(void *to, __u64 size, __u64 address)
{
	__u64 alias = address % COPY_SIZE + size <= COPY_SIZE ? linear_alias(address) : 0;

	/* Nothing holds the page. If it is still mapped afterwards, the bytes were the task's. */
	return alias && !bpf_probe_read_kernel(to, size, (void *)alias) &&
	       linear_alias(address) == alias;
}

struct {
	__u64 marker;
	__u64 nearest;
	bool found;
} search;

LOOP_STEP try_linear_offset(__u32 unused, __u32 index)
{
	__u64 distance = (index + 1) / 2 * MEMSTART_ALIGN, word;

	linear_offset = search.nearest + (index % 2 ? -distance : distance);
	search.found = read_old_page(&word, sizeof(word), search.marker) && word == search.marker;
	return search.found;
}
DEFINE_LOOP(try_linear_offset)

/*
 * Finds the offset of the linear map.
 *
 * The offset is memstart_addr, which a program can name only with CONFIG_KALLSYMS_ALL. But it is
 * coarsely aligned, and the top table, whose virtual address is known, is no further from the next,
 * whose physical address is known, than memory is wide. The right offset is the one with which the
 * tables lead to @marker.
 */
static __always_inline void arch_init(__u64 marker)
{
	struct task_struct *task = current_task();
	__u64 top = (__u64)BPF_CORE_READ(task, mm, pgd), next;
	__u64 stack = BPF_CORE_READ(task, mm, arg_start);

	/* The main stack is at the top of the address space. */
	for (int bits = 1; bits <= MAX_ADDRESS_BITS && stack >> (bits - 1); bits++)
		address_bits = bits;
	next = entry_address(table_entry(top, marker, top_shift()), settings.page_shift);
	search.nearest = (top - next) & -MEMSTART_ALIGN;
	search.marker = marker;
	try_linear_offset_loop(0, MEMSTART_TRIES);
	if (!search.found)
		address_bits = 0;
}

/* After one old page the tables are asked first, or each step of a chain could cost a fault. */
static __always_inline bool read_user(void *to, __u64 size, __u64 address)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return false;
	if (cpu->met_old_page && read_old_page(to, size, address))
		return true;
	if (!bpf_probe_read_user(to, size, (void *)address))
		return true;
	if (cpu->met_old_page || !read_old_page(to, size, address))
		return false;
	cpu->met_old_page = true;
	return true;
}

static __always_inline __u64 compat_interrupted_sp(__u32 kind, __u64 sp, __u64 top)
{
	__u64 at = (top & ~7ULL) - COMPAT_SIGNAL_SP_DEPTH;
	__u32 words[4];

	return at >= sp && read_user(words, sizeof(words), at) ? policy_arm_signal_sp(words) : 0;
}

#endif
