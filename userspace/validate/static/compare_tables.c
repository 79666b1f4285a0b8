// SPDX-License-Identifier: GPL-2.0-only
#include "validate/static/compare_tables.h"

/* Rules with different bases may both be right: a register can be in its slot and unchanged. */
static bool contradict(struct rule_value a, struct rule_value b, u8 reg, struct blame *blame)
{
	blame->reg = reg;
	blame->by_rule = rule_as_value(a);
	blame->truth = rule_as_value(b);
	return a.base == b.base && a.base != RULE_BASE_EXPRESSION && a.load == b.load &&
	       a.offset != b.offset;
}

static bool rules_differ(const struct arch *arch, const struct rule *a, const struct rule *b,
			 struct blame *blame)
{
	if (!a || !b || rule_is_root(a) || rule_is_root(b))
		return false;
	*blame = (struct blame){ .cause = CAUSE_TABLES_DIFFER,
				 .origin = a->origin,
				 .other_origin = b->origin };
	return contradict(a->cfa, b->cfa, NO_REG, blame) ||
	       contradict(a->return_address, b->return_address, arch->return_column, blame) ||
	       contradict(rule_of_register(a, arch->fp), rule_of_register(b, arch->fp), arch->fp,
			  blame);
}

bool tables_differ(const struct arch *arch, const struct function_rows *first,
		   const struct function_rows *second, struct flow_blame *difference)
{
	for (size_t i = 0, j = 0; i < first->rows.count && j < second->rows.count;) {
		const struct table_row *a = &first->rows.items[i], *b = &second->rows.items[j];

		*difference = (struct flow_blame){ .address = max(a->start, b->start) };
		if (difference->address < min(a->end, b->end) &&
		    rules_differ(arch, a->rule, b->rule, &difference->blame))
			return true;
		i += a->end <= b->end;
		j += b->end <= a->end;
	}
	return false;
}
