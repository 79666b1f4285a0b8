// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/compat_task.h"

/* perf says that a task is a 32-bit one only along with its registers, and /proc never does. */
static bool runs_compat_code(const struct unwind_input *input)
{
	const struct arch *arch = input->pc_cache->arch;
	const struct registers *regs = &input->stack->user;
	const struct mapping *mapping;
	int machine;

	if (input->stack->flags & TRACECAP_STACK_COMPAT)
		return true;
	if (!(regs->valid & BIT(arch->pc)) || regs->valid & BIT(arch->fp) ||
	    regs->values[arch->pc] > UINT32_MAX)
		return false;
	mapping = layout_find(input->layout, regs->values[arch->pc]);
	machine = mapping && mapping->kind == MAP_KIND_CODE ? image_machine(mapping->image) : 0;
	input->pc_cache->failed |= machine < 0;
	return machine == arch->compat->machine;
}

bool compat_task_find(struct compat_task *task, const struct unwind_input *input,
		      struct pc_cache *pc_cache)
{
	const struct registers *native = &input->stack->user;
	const struct arch *arch = input->pc_cache->arch;

	if (!pc_cache->arch || !runs_compat_code(input))
		return false;
	task->stack = *input->stack;
	task->stack.flags &= ~TRACECAP_STACK_COMPAT;
	task->stack.user = (struct registers){ task->regs, 0 };
	for (u8 reg = 0; reg < arch->compat->nr_regs; reg++) {
		u8 from = arch->compat_regs[reg];

		/* Where only SP is known, it has the number of the native one. */
		if (reg == arch->compat->sp && !(native->valid & BIT(from)))
			from = arch->sp;
		if (!(native->valid & ~registers_lost_in_nmi(arch, native) & BIT(from)))
			continue;
		task->regs[reg] = (u32)native->values[from];
		task->stack.user.valid |= BIT(reg);
	}
	task->input = *input;
	task->input.pc_cache = pc_cache;
	task->input.stack = &task->stack;
	task->input.pointer_mask = 0;
	return true;
}
