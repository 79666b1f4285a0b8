/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Samples that pile up where the kernel turns interrupts back on.
 *
 * A timer's interrupt that falls due while interrupts are off is taken at the first instruction
 * after they are on again. That instruction then has the samples of all the code before it.
 */
#ifndef PROFILE_IRQ_PILEUP_H
#define PROFILE_IRQ_PILEUP_H

#include <tracedec/model.h>

#include "base/table.h"

struct pileup_place {
	u64 samples;
	char function[128];
};

/* It is empty when zeroed, and must not move once it has given a note. */
struct irq_pileup {
	u64 samples; /* of all code */
	struct table instructions; /* of the kernel */
	u64 in_enablers; /* samples in the functions that are known to turn interrupts on */
	struct pileup_place enabler; /* the instruction of those with the most */
	struct pileup_place other; /* the same of other functions */
	char message[640];
	struct tracedec_health note;
	const struct tracedec_health *list;
};

void irq_pileup_free(struct irq_pileup *pileup);

/* Takes each sample of an event that waits for interrupts. Returns 0 or -ENOMEM. */
int irq_pileup_add(struct irq_pileup *pileup, const struct tracedec_event *sample, u64 kernel_pc);

/* Returns a list of one note, or NULL if the samples do not pile up. */
const struct tracedec_health *const *irq_pileup_note(struct irq_pileup *pileup);

#endif
