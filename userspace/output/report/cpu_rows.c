// SPDX-License-Identifier: GPL-2.0-only
#include "base/table.h"
#include "output/report/cpu_rows.h"
#include "profile/counters.h"
#include "symbolize/context.h"

static void add_weight(struct row *row, u64 weight)
{
	row->public.self += weight;
	row->public.total += weight;
}

/* Rows lie in the order of @cpus. */
static struct row *find_cpu(struct rows *rows, struct table *cpus, s32 cpu)
{
	const s32 *known = table_add(cpus, &cpu);
	char number[16];
	const char *name;
	struct row *row;

	if (!known)
		return NULL;
	if (cpus->count == rows->all.count)
		return &rows->all.items[table_index(cpus, known)];
	snprintf(number, sizeof(number), "%d", cpu);
	name = cpu < 0 ? "[unknown]" : arena_strdup(&rows->names, number);
	row = name ? rows_add(rows, name, "") : NULL;
	if (row)
		row->public.cpu = cpu;
	return row;
}

bool cpu_rows_sum(struct rows *rows, const struct view *view)
{
	struct table cpus = TABLE_OF_KEYS(s32);
	bool ok = true;

	for (size_t i = 0; ok && i < view->profile->nr_entries; i++) {
		struct row *row;

		if (!view->weights[i])
			continue;
		row = find_cpu(rows, &cpus, view->profile->entries[i]->cpu);
		if (row)
			add_weight(row, view->weights[i]);
		ok = row;
	}
	table_free(&cpus);
	return ok;
}

bool context_rows_sum(struct rows *rows, const struct view *view)
{
	static const char *const names[] = { "user",	"kernel", "softirq",
					     "hardirq", "idle",	  NO_STACK };
	u64 weights[NR_CONTEXTS + 1] = {};

	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		const struct tracedec_entry *entry = view->profile->entries[i];
		bool known = entry->stack || entry->thread->tid == TRACECAP_PID_IDLE;

		weights[known ? context_of(entry->thread, entry->stack) : NR_CONTEXTS] +=
			view->weights[i];
	}
	for (size_t i = 0; i < NR_CONTEXTS + !!weights[NR_CONTEXTS]; i++) {
		struct row *row = rows_add(rows, names[i], "");

		if (!row)
			return false;
		add_weight(row, weights[i]);
	}
	return true;
}

/* Whether a sample in the kernel has no name or no callers there, which alone tell its context. */
static bool lacks_kernel_frames(const struct tracedec_profile *profile)
{
	bool in_kernel = false;

	for (size_t i = 0; i < profile->nr_entries; i++) {
		const struct tracedec_stack *stack = profile->entries[i]->stack;

		if (!stack || stack->frame->module->code != TRACEDEC_CODE_KERNEL)
			continue;
		if (stack->caller && stack->frame->name[0] != '[')
			return false;
		in_kernel = true;
	}
	return in_kernel;
}

void context_rows_print_limits(FILE *out, const struct view *view)
{
	const struct tracedec_counter *counter = view->profile->counter;

	if (lacks_kernel_frames(view->profile))
		fputs("\nThe trace has no named call chains of the kernel, so softirqs and hardirqs count as kernel or idle.\n",
		      out);
	else if (counter && counter_of(counter)->flags & COUNTER_CLOCK)
		fputs("\nA clock cannot sample a hardirq, whose time goes to the code that follows it. On x86, cycles can.\n",
		      out);
}
