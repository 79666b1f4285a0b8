// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>

#include "image/rules/rule_builder.h"

struct stored_rule {
	u64 row_end;
	u64 function_start;
	u64 origin;
	const struct rule *rule;
};

void rule_builder_start(struct rule_builder *builder, const struct arch *arch,
			enum rule_origin origin, u64 function_start, u64 function_end)
{
	memset(builder, 0, offsetof(struct rule_builder, saved));
	builder->origin = origin;
	builder->function_start = function_start;
	builder->function_end = function_end;
	builder->row_end = function_end;
	builder->cfa.base = arch->sp;
	builder->return_address.base = arch->lr;
	builder->cfa.offset = arch->call_push_size;
	if (arch->call_push_size) {
		builder->return_address = (struct rule_value){ .base = RULE_BASE_CFA,
							       .load = true,
							       .offset = -arch->call_push_size };
	}
}

void rule_builder_save(struct rule_builder *builder, u8 reg, s32 offset)
{
	builder->saved[builder->nr_saved++] = (struct rule_value){
		.reg = reg, .base = RULE_BASE_CFA, .load = true, .offset = offset
	};
}

void rule_builder_add_frame(struct rule_builder *builder, const struct arch *arch,
			    const struct fixed_frame *frame)
{
	for (int i = 0; i < frame->nr_pushed; i++)
		rule_builder_save(builder, frame->pushed[i],
				  -arch->call_push_size - (i + 1) * arch->word_size);
	builder->cfa.offset += frame->size;
	if (frame->valid_until)
		builder->row_end = builder->function_start + frame->valid_until;
}

void rule_set_init(struct rule_set *set)
{
	*set = (struct rule_set){ .rules = TABLE(struct stored_rule, origin) };
	pthread_mutex_init(&set->lock, NULL);
}

void rule_set_free(struct rule_set *set)
{
	table_free(&set->rules);
	arena_free(&set->arena);
	pthread_mutex_destroy(&set->lock);
}

static struct rule_value rebase_ops(struct rule_value value, const struct rule_builder *builder,
				    const struct rule_op *ops)
{
	if (value.ops)
		value.ops = ops + (value.ops - builder->ops);
	return value;
}

const struct rule *rule_builder_copy(const struct rule_builder *builder, struct arena *arena)
{
	size_t size = sizeof(struct rule) + builder->nr_saved * sizeof(struct rule_value);
	struct rule *rule = arena_alloc(arena, size + builder->nr_ops * sizeof(struct rule_op));
	struct rule_op *ops;

	if (!rule)
		return NULL;
	ops = (struct rule_op *)&rule->saved[builder->nr_saved];
	memcpy(ops, builder->ops, builder->nr_ops * sizeof(*ops));
	*rule = (struct rule){
		.origin = builder->origin,
		.signal = builder->signal,
		.nr_saved = builder->nr_saved,
		.function_start = builder->function_start,
		.function_end = builder->function_end,
		.cfa = rebase_ops(builder->cfa, builder, ops),
		.return_address = rebase_ops(builder->return_address, builder, ops),
	};
	for (u8 i = 0; i < builder->nr_saved; i++)
		rule->saved[i] = rebase_ops(builder->saved[i], builder, ops);
	return rule;
}

int rule_set_add(struct rule_set *set, const struct rule_builder *builder, const struct rule **rule)
{
	struct stored_rule key = { builder->row_end, builder->function_start, builder->origin,
				   NULL };
	struct stored_rule *stored;

	pthread_mutex_lock(&set->lock);
	stored = table_add(&set->rules, &key);
	if (stored && !stored->rule)
		stored->rule = rule_builder_copy(builder, &set->arena);
	*rule = stored ? stored->rule : NULL;
	pthread_mutex_unlock(&set->lock);
	return *rule ? 1 : -ENOMEM;
}
