// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "image/rules/rule_builder.h"

struct kept_rule {
	u64 row_end;
	u64 function_start;
	u64 origin;
	const struct rule *rule;
};

void draft_start(struct rule_draft *draft, const struct arch *arch, enum rule_origin origin,
		 u64 function_start, u64 function_end)
{
	memset(draft, 0, offsetof(struct rule_draft, saved));
	draft->origin = origin;
	draft->function_start = function_start;
	draft->function_end = function_end;
	draft->row_end = function_end;
	draft->cfa.base = arch->sp;
	draft->return_address.base = arch->lr;
	if (arch->lr == NO_REG) {
		draft->cfa.offset = 8;
		draft->return_address =
			(struct rule_value){ .base = RULE_BASE_CFA, .load = true, .offset = -8 };
	}
}

void draft_save(struct rule_draft *draft, u8 reg, s32 offset)
{
	draft->saved[draft->nr_saved++] = (struct rule_value){
		.reg = reg, .base = RULE_BASE_CFA, .load = true, .offset = offset
	};
}

void rule_set_init(struct rule_set *set)
{
	*set = (struct rule_set){ .rules = TABLE(struct kept_rule, origin) };
	pthread_mutex_init(&set->lock, NULL);
}

void rule_set_free(struct rule_set *set)
{
	table_free(&set->rules);
	arena_free(&set->arena);
	pthread_mutex_destroy(&set->lock);
}

static struct rule_value move_value(struct rule_value value, const struct rule_draft *draft,
				    const struct rule_op *ops)
{
	if (value.ops)
		value.ops = ops + (value.ops - draft->ops);
	return value;
}

static const struct rule *finish(struct arena *arena, const struct rule_draft *draft)
{
	size_t size = sizeof(struct rule) + draft->nr_saved * sizeof(struct rule_value);
	struct rule *rule = arena_alloc(arena, size + draft->nr_ops * sizeof(struct rule_op));
	struct rule_op *ops;

	if (!rule)
		return NULL;
	ops = (struct rule_op *)&rule->saved[draft->nr_saved];
	memcpy(ops, draft->ops, draft->nr_ops * sizeof(*ops));
	*rule = (struct rule){
		.origin = draft->origin,
		.signal = draft->signal,
		.nr_saved = draft->nr_saved,
		.function_start = draft->function_start,
		.function_end = draft->function_end,
		.cfa = move_value(draft->cfa, draft, ops),
		.return_address = move_value(draft->return_address, draft, ops),
	};
	for (u8 i = 0; i < draft->nr_saved; i++)
		rule->saved[i] = move_value(draft->saved[i], draft, ops);
	return rule;
}

int rule_set_add(struct rule_set *set, const struct rule_draft *draft, const struct rule **rule)
{
	struct kept_rule key = { draft->row_end, draft->function_start, draft->origin, NULL };
	struct kept_rule *kept;

	pthread_mutex_lock(&set->lock);
	kept = table_add(&set->rules, &key);
	if (kept && !kept->rule)
		kept->rule = finish(&set->arena, draft);
	*rule = kept ? kept->rule : NULL;
	pthread_mutex_unlock(&set->lock);
	return *rule ? 1 : -ENOMEM;
}
