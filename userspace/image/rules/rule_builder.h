/* SPDX-License-Identifier: GPL-2.0-only */
/* Building an unwind rule, and the set that stores finished rules. */
#ifndef IMAGE_RULES_RULE_BUILDER_H
#define IMAGE_RULES_RULE_BUILDER_H

#include <pthread.h>

#include "arch/arch.h"
#include "base/arena.h"
#include "base/table.h"
#include "image/rules/rule.h"

/* Operations in all the expressions of one rule. */
#define MAX_RULE_OPS 255

struct rule_builder {
	enum rule_origin origin;
	bool signal;
	u8 nr_saved;
	u8 nr_ops;
	u64 function_start;
	u64 function_end;
	u64 row_start; /* or 0 if it is not known */
	u64 row_end; /* with @origin and @function_start, identifies the rule in its set */
	struct rule_value cfa;
	struct rule_value return_address;
	struct rule_value saved[MAX_REGS];
	struct rule_op ops[MAX_RULE_OPS];
};

struct rule_set {
	pthread_mutex_t lock;
	struct table rules;
	struct arena arena;
};

/* Starts with the rule that holds on entry to any function of the machine. */
void rule_builder_start(struct rule_builder *builder, const struct arch *arch,
			enum rule_origin origin, u64 function_start, u64 function_end);

/* Says that the caller's @reg is in the stack, @offset bytes from the CFA. */
void rule_builder_save(struct rule_builder *builder, u8 reg, s32 offset);

/* Turns the rule of a function's entry into the one that holds with @frame. */
void rule_builder_add_frame(struct rule_builder *builder, const struct arch *arch,
			    const struct fixed_frame *frame);

/* Returns NULL if memory ran out. */
const struct rule *rule_builder_copy(const struct rule_builder *builder, struct arena *arena);

void rule_set_init(struct rule_set *set);
void rule_set_free(struct rule_set *set);

/* Stores the rule, unless the set has its row already. Thread-safe. Returns 1 or -ENOMEM. */
int rule_set_add(struct rule_set *set, const struct rule_builder *builder,
		 const struct rule **rule);

#endif
