// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/strview.h"
#include "profile/irq_pileup.h"

#define LEAST_SAMPLES 20
#define LEAST_PERCENT 10
#define MAX_INSTRUCTIONS 65536 /* a pile shows long before so many have a sample */

#define MEANING                                                                                  \
	"A timer cannot sample code that runs with interrupts off, so the time of that code is " \
	"counted for the instruction that follows it, and the stack may not show it. An event "  \
	"that raises an NMI, such as cycles on x86, samples it where it runs"

enum function_kind {
	ENABLES_INTERRUPTS = 1,
	HAS_SLOW_INSTRUCTION,
	OTHER_FUNCTION,
};

struct instruction {
	u64 pc;
	u64 samples;
	enum function_kind kind;
};

/* clang-format off */
static const char *const enablers[] = {
	"_raw_spin_unlock_irq", "_raw_read_unlock_irq", "_raw_write_unlock_irq",
	"finish_task_switch", "arch_local_irq_", "native_irq_enable", "native_restore_fl", NULL
};

/* One instruction of these copies a page, or waits for a device or the hypervisor. */
static const char *const slow_functions[] = {
	"rep_", "clear_page", "clear_user", "__clear_user", "clear_highpage", "kernel_init_pages",
	"init_pages_in_batches", "post_alloc_hook",
	"copy_", "_copy_", "__copy_", "__arch_c", "memcpy", "__memcpy", "memset", "__memset",
	"memmove", "__memmove", "__pi_", "read_zero", "ioread", "iowrite", "vp_notify", "read_hpet",
	"acpi_pm_read", "native_write_msr", "native_read_msr", "native_apic_", "delay_", "cpu_relax",
	"native_queued_spin_lock", "__pv_queued_spin_lock", "smp_call_function", "xen_hypercall", NULL
};
/* clang-format on */

void irq_pileup_free(struct irq_pileup *pileup)
{
	table_free(&pileup->instructions);
}

/* Without its name, nothing can be said of a function. */
static enum function_kind kind_of(const char *name)
{
	if (starts_with_any(name, enablers))
		return ENABLES_INTERRUPTS;
	return name[0] == '[' || starts_with_any(name, slow_functions) ? HAS_SLOW_INSTRUCTION :
									 OTHER_FUNCTION;
}

int irq_pileup_add(struct irq_pileup *pileup, const struct tracedec_event *sample, u64 kernel_pc)
{
	const struct tracedec_frame *leaf = sample->stack ? sample->stack->frame : NULL;
	struct instruction *instruction;
	struct pileup_place *place;

	pileup->samples++;
	if (!kernel_pc || !leaf || leaf->module->code != TRACEDEC_CODE_KERNEL)
		return 0;
	if (!pileup->instructions.entry_size)
		pileup->instructions = TABLE(struct instruction, pc);
	if (pileup->instructions.count >= MAX_INSTRUCTIONS &&
	    !table_find(&pileup->instructions, &kernel_pc))
		return 0;
	instruction = table_add(&pileup->instructions, &kernel_pc);
	if (!instruction)
		return -ENOMEM;
	instruction->kind = instruction->kind ?: kind_of(leaf->name);
	if (instruction->kind == HAS_SLOW_INSTRUCTION)
		return 0;
	pileup->in_enablers += instruction->kind == ENABLES_INTERRUPTS;
	place = instruction->kind == ENABLES_INTERRUPTS ? &pileup->enabler : &pileup->other;
	if (++instruction->samples > place->samples) {
		place->samples = instruction->samples;
		if (strncmp(place->function, leaf->name, sizeof(place->function)) != 0)
			snprintf(place->function, sizeof(place->function), "%s", leaf->name);
	}
	return 0;
}

const struct tracedec_health *const *irq_pileup_note(struct irq_pileup *pileup)
{
	u64 most = max(pileup->in_enablers, pileup->other.samples);
	bool is_known = most == pileup->in_enablers;

	if (most < LEAST_SAMPLES || most * 100 < pileup->samples * LEAST_PERCENT)
		return NULL;
	snprintf(
		pileup->message, sizeof(pileup->message),
		"%" PRIu64 " of %" PRIu64 " samples (%" PRIu64 "%%) are %s %s%s. " MEANING, most,
		pileup->samples, most * 100 / pileup->samples,
		is_known ? "where the kernel turns interrupts back on, as in" :
			   "on one instruction of",
		is_known ? pileup->enabler.function : pileup->other.function,
		is_known ?
			"" :
			". If that is no slow instruction, the kernel turns interrupts back on there");
	pileup->note = (struct tracedec_health){ "interrupts-off", pileup->message };
	pileup->list = &pileup->note;
	return &pileup->list;
}
