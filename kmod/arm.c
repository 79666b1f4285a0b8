// SPDX-License-Identifier: GPL-2.0-only
/* Registers and user memory on 32-bit ARM. */
#include <linux/percpu.h>
#include <linux/sched/task_stack.h>
#include <asm/cachetype.h>
#include <asm/ucontext.h>

#include "arch.h"
#include "user_memory.h"

#define NR_REGS 16

/* struct sigframe, which is private to arch/arm/kernel/signal.h, ends with four words of code. */
#define SIGFRAME_SIZE (sizeof(struct ucontext) + 4 * sizeof(long))

const unsigned int arch_nr_regs = NR_REGS;
const size_t arch_ucontext_sp = offsetof(struct ucontext, uc_mcontext.arm_sp);

/* Arm and Thumb code, and GCC and Clang, each lay out a frame in their own way. */
static const struct user_abi abi = { .word_size = 4 };

/* The stack that this CPU is copying had a page that is marked old. */
static DEFINE_PER_CPU(bool, saw_old_page);

void arch_store_regs(u64 *values, const struct pt_regs *regs)
{
	int i;

	for (i = 0; i < NR_REGS; i++)
		values[i] = regs->uregs[i];
}

static unsigned long interrupted_sp(unsigned long sp, unsigned long top)
{
	unsigned long at = round_down(top, 8) - SIGFRAME_SIZE + arch_ucontext_sp;
	u32 words[4];

	return at >= sp && arch_read_user(words, at, sizeof(words)) ? policy_arm_signal_sp(words) :
								      0;
}

/* The entry code runs with interrupts off, so the saved registers are always whole. */
bool arch_user_state(u64 *values, struct user_state *state, struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);

	if (!user_mode(user))
		return false;
	this_cpu_write(saw_old_page, false);
	arch_store_regs(values, user);
	*state = (struct user_state){ .sp = user->ARM_sp,
				      .abi = &abi,
				      .interrupted_sp = interrupted_sp };
	return true;
}

unsigned long arch_thread_pointer(void)
{
	return current_thread_info()->tp_value[0];
}

/* Reads a page without a reference to it, so it may have been freed. The caller checks afterwards. */
static bool read_physical_page(void *to, unsigned long pfn, size_t offset, size_t size)
{
	void *page;
	long ret;

	if (!pfn_valid(pfn))
		return false;
	page = kmap_local_page(pfn_to_page(pfn));
	ret = copy_from_kernel_nofault(to, page + offset, size);
	kunmap_local(page);
	return !ret;
}

/* The entry of the page at @address, or zero. */
static pteval_t find_pte(unsigned long address)
{
	pgd_t *pgd = pgd_offset(current->mm, address);
	pud_t *pud = pud_offset(p4d_offset(pgd, address), address);
	pteval_t entry;
	pmd_t pmd;

	if (pud_none(*pud))
		return 0;
	pmd = READ_ONCE(*pmd_offset(pud, address));
	if (pmd_none(pmd) || pmd_bad(pmd) ||
	    !read_physical_page(&entry, __phys_to_pfn(pmd_val(pmd) & PHYS_MASK),
				pte_index(address) * sizeof(entry), sizeof(entry)))
		return 0;
	return entry;
}

/*
 * The kernel keeps a page that is marked old out of the hardware's tables, and fork() marks all of a
 * child's. This machine has no get_user_page_fast_only() without LPAE, and no lock can be taken
 * here. So the page is read through the kernel's own mapping; if the task still has it afterwards,
 * the bytes were the task's.
 */
static bool read_old_page(void *to, unsigned long from, size_t size)
{
	pte_t pte = __pte(find_pte(from));

	return pte_access_permitted(pte, false) && !(pte_val(pte) & L_PTE_NONE) &&
	       (pte_val(pte) & L_PTE_MT_MASK) == (pgprot_val(PAGE_KERNEL) & L_PTE_MT_MASK) &&
	       read_physical_page(to, pte_pfn(pte), offset_in_page(from), size) &&
	       find_pte(from) == pte_val(pte);
}

static bool read_old_pages(void *to, unsigned long from, size_t size)
{
	if (!cache_is_vipt_nonaliasing() || from >= TASK_SIZE || size > TASK_SIZE - from)
		return false;
	while (size) {
		size_t piece = min_t(size_t, size, PAGE_SIZE - offset_in_page(from));

		if (!read_old_page(to, from, piece))
			return false;
		to += piece;
		from += piece;
		size -= piece;
	}
	return true;
}

/* After one old page the page tables are walked first, or each node of a list could cost a fault. */
bool arch_read_user(void *to, unsigned long from, size_t size)
{
	if (this_cpu_read(saw_old_page))
		return read_old_pages(to, from, size) || read_with_faults_off(to, from, size);
	if (read_with_faults_off(to, from, size))
		return true;
	if (!read_old_pages(to, from, size))
		return false;
	this_cpu_write(saw_old_page, true);
	return true;
}

/* The decoder does not walk this machine's kernel stacks, so it has no use for their bytes. */
bool arch_regs_complete(const struct pt_regs *regs)
{
	return false;
}

unsigned int arch_kernel_chain(u64 *chain, unsigned int most, struct pt_regs *regs, u32 *flags)
{
	return 0;
}

void arch_kernel_stacks(struct kernel_stacks *stacks, struct pt_regs *regs)
{
}

unsigned long arch_link_register(const struct pt_regs *regs)
{
	return 0;
}
