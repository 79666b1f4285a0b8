// SPDX-License-Identifier: GPL-2.0-only
#include "output/program_frames.h"
#include "output/report/cpu_rows.h"
#include "output/report/regions.h"
#include "output/tree.h"

#define NO_ID INT32_MIN /* unlike -1, no trace has it */

/* What makes a thread, a process or a cgroup the same one under all of its names. */
struct owner {
	const char *name; /* only where the trace gives no number */
	u64 start_ns;
	s32 pid;
	s32 tid;
};

struct public_table {
	struct tracedec_table public;
	struct rows rows;
	const struct tracedec_row *pointers[];
};

struct row *rows_add(struct rows *rows, const char *name, const char *module)
{
	struct row *row = array_add(&rows->all);

	if (row)
		*row = (struct row){ .public = { .name = name,
						 .module = module,
						 .pid = -1,
						 .tid = -1,
						 .cpu = -1 },
				     .order = rows->all.count };
	return row;
}

/* A node adds to its label's total unless a caller has the same label: recursion counts once. */
static void sum_tree(struct row *rows, const struct tree *tree, u32 *active)
{
	u32 at = tree_at(tree, TREE_ROOT)->child;

	while (at != TREE_ROOT) {
		const struct node *node = tree_at(tree, at);

		rows[node->label].public.self += node->self;
		if (!active[node->label]++)
			rows[node->label].public.total += node->total;
		for (at = node->child; at == TREE_ROOT; node = tree_at(tree, node->parent)) {
			active[node->label]--;
			at = node->sibling;
			if (node->parent == TREE_ROOT)
				break;
		}
	}
}

static void move_self_of_waits(struct row *rows, struct labels *labels, const struct view *view)
{
	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		const struct tracedec_entry *entry = view->profile->entries[i];

		if (!view->weights[i] || !entry->stack || entry->activity == TRACEDEC_SAMPLE)
			continue;
		rows[labels_frame(labels, entry->stack->frame)].public.self -= view->weights[i];
		rows[labels_frame(labels, entry_self_frame(entry)->frame)].public.self +=
			view->weights[i];
	}
}

static int line_order(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;

	if (a->label != b->label)
		return compare(a->label, b->label);
	if (a->self != b->self)
		return compare(b->self, a->self);
	return a->file != b->file ? strcmp(a->file, b->file) : compare(a->line, b->line);
}

/* The rows are still in the order of @labels, which holds every frame of the view. */
static bool sum_lines(struct rows *rows, struct labels *labels, const struct view *view)
{
	struct table lines = TABLE(struct hot_line, label);
	struct hot_line *line;
	bool ok = true;

	for (size_t i = 0; ok && i < view->profile->nr_entries; i++) {
		const struct tracedec_stack *stack =
			view->weights[i] ? entry_self_frame(view->profile->entries[i]) : NULL;

		if (!stack || !stack->frame->file)
			continue;
		line = table_add(&lines,
				 &(struct hot_line){ stack->frame->file, stack->frame->line,
						     labels_frame(labels, stack->frame), 0 });
		ok = line && !labels->failed;
		if (ok)
			line->self += view->weights[i];
	}
	table_for_each(line, &lines)
		ok = ok && array_push(&rows->lines, *line);
	table_free(&lines);
	array_sort(&rows->lines, line_order);
	array_for_each(sorted, &rows->lines) {
		struct row *row = &rows->all.items[sorted->label];

		if (!row->nr_lines++)
			row->lines = sorted;
	}
	return ok;
}

static bool rows_of_tree(struct rows *rows, const struct tree *tree, const struct view *view)
{
	struct labels *labels = tree->labels;
	const struct label *label;
	size_t kept = 0;
	u32 *active;

	table_for_each(label, &labels->all) {
		struct row *row = rows_add(rows, label->name, label->module);

		if (!row)
			return false;
		if (label->kind < LABEL_TEXT)
			row->public.code = label->kind;
		if (label->kind < LABEL_TEXT && labels->style != LABEL_MODULES && !label->called)
			row->public.flags = TRACEDEC_FRAME_INLINED;
		if (label->kind == LABEL_GAP)
			row->public.flags = TRACEDEC_FRAME_GAP;
		row->public.file = label->file;
		row->public.line = label->line;
	}
	if (!rows->all.items)
		return true;
	active = calloc(rows->all.count, sizeof(*active));
	if (!active)
		return false;
	sum_tree(rows->all.items, tree, active);
	free(active);
	move_self_of_waits(rows->all.items, labels, view);
	if (labels->failed)
		return false;
	if (labels->style == LABEL_FUNCTIONS && !sum_lines(rows, labels, view))
		return false;
	for (u32 i = 0; i < rows->all.count; i++) {
		if (labels_at(labels, i)->kind != LABEL_INCOMPLETE)
			rows->all.items[kept++] = rows->all.items[i];
	}
	rows->all.count = kept;
	return true;
}

static int sum_code(struct rows *rows, const struct view *view, enum tracedec_by by,
		    struct tracedec_error *err)
{
	struct labels labels;
	struct tree tree;
	int ret;

	labels_init(&labels, by == TRACEDEC_BY_MODULE ? LABEL_MODULES :
			     by == TRACEDEC_BY_LINE   ? LABEL_LINES :
							LABEL_FUNCTIONS);
	ret = tree_of_view(&tree, &labels, view, err);
	if (!ret && !rows_of_tree(rows, &tree, view))
		ret = fail_memory(err);
	tree_free(&tree);
	labels_free(&labels);
	return ret;
}

static const char *owner_name(const struct tracedec_thread *thread, enum tracedec_by by)
{
	if (by == TRACEDEC_BY_CGROUP)
		return thread->cgroup ? thread->cgroup : "[unknown]";
	return by == TRACEDEC_BY_PROCESS ? thread->process_name : thread->name;
}

/* Rows lie in the order of @owners. */
static struct row *find_owner(struct rows *rows, struct table *owners,
			      const struct tracedec_thread *thread, enum tracedec_by by)
{
	struct owner key = { .pid = -1, .tid = -1 }, *owner;
	struct row *row;

	if (by == TRACEDEC_BY_THREAD)
		key = (struct owner){ .start_ns = thread->start_ns,
				      .pid = thread->pid,
				      .tid = thread->tid };
	else if (by == TRACEDEC_BY_PROCESS)
		key = (struct owner){ .start_ns = thread->process_start_ns,
				      .pid = thread->pid,
				      .tid = -1 };
	/* Every task outside the recorder's PID namespace has the number 0. */
	if (by == TRACEDEC_BY_THREAD ? key.tid <= 0 : key.pid <= 0)
		key.name = owner_name(thread, by);
	owner = table_add(owners, &key);
	if (!owner)
		return NULL;
	if (owners->count == rows->all.count)
		return &rows->all.items[table_index(owners, owner)];
	row = rows_add(rows, owner_name(thread, by), "");
	if (!row)
		return NULL;
	row->public.pid = key.pid;
	row->public.tid = key.tid;
	return row;
}

void row_add_time(struct tracedec_row *row, const struct tracedec_thread_time *time)
{
	row->running_ns += time->running_ns;
	row->runnable_ns += time->runnable_ns;
	row->sleeping_ns += time->sleeping_ns;
	row->uninterruptible_ns += time->uninterruptible_ns;
}

/* The last name counts, and that of a main thread before any other's. */
static bool names_better(const struct tracedec_thread_time *a, const struct tracedec_thread_time *b)
{
	int order = compare(a->thread->tid == a->thread->pid, b->thread->tid == b->thread->pid);

	return (order ?: compare(a->last_ns, b->last_ns)) >= 0;
}

/* Counts the threads and the processes that have had each name. */
static bool count_members(struct rows *rows, struct table *owners,
			  const struct tracedec_profile *profile)
{
	struct table seen = TABLE(struct owner, tid);
	bool ok = true;

	for (size_t i = 0; ok && i < profile->nr_threads; i++) {
		const struct tracedec_thread *thread = profile->threads[i]->thread;
		struct row *row = find_owner(rows, owners, thread, TRACEDEC_BY_COMM);
		u32 before = seen.count;

		ok = row && table_add(&seen, &(struct owner){ thread->name, thread->start_ns, NO_ID,
							      thread->tid });
		if (!ok)
			break;
		row->threads += seen.count - before;
		before = seen.count;
		ok = table_add(&seen, &(struct owner){ thread->name, thread->process_start_ns,
						       thread->pid < 0 ? thread->tid : thread->pid,
						       NO_ID });
		row->processes += seen.count - before;
	}
	table_free(&seen);
	return ok;
}

static bool sum_owners(struct rows *rows, struct table *owners, const struct view *view,
		       enum tracedec_by by)
{
	const struct tracedec_profile *profile = view->profile;

	for (size_t i = 0; i < profile->nr_threads; i++) {
		const struct tracedec_thread *thread = profile->threads[i]->thread;
		struct row *row = find_owner(rows, owners, thread, by);

		if (!row)
			return false;
		row_add_time(&row->public, profile->threads[i]);
		if (!row->named_by || names_better(profile->threads[i], row->named_by)) {
			row->named_by = profile->threads[i];
			row->public.name = owner_name(thread, by);
			if (by == TRACEDEC_BY_PROCESS)
				row->public.command = thread->command;
		}
	}
	for (size_t i = 0; i < profile->nr_entries; i++) {
		struct row *row = find_owner(rows, owners, profile->entries[i]->thread, by);

		if (!row)
			return false;
		row->public.self += view->weights[i];
		row->public.total += view->weights[i];
	}
	return by != TRACEDEC_BY_COMM || count_members(rows, owners, profile);
}

static int by_self(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = compare(b->public.self, a->public.self);

	order = order ?: compare(b->public.total, a->public.total);
	order = order ?: compare(b->public.running_ns, a->public.running_ns);
	order = order ?: compare(a->public.cpu, b->public.cpu);
	order = order ?: strcmp(a->public.name, b->public.name);
	order = order ?: strcmp(a->public.module, b->public.module);
	return order ?: compare(a->order, b->order);
}

static int by_total(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare(b->public.total, a->public.total) ?: by_self(a, b);
}

int rows_sum(struct rows *rows, const struct view *view, enum tracedec_by by,
	     struct tracedec_error *err)
{
	struct table owners = TABLE(struct owner, tid);
	int ret;

	if (by == TRACEDEC_BY_JIT)
		ret = regions_sum(rows, view) ? 0 : fail_memory(err);
	else if (by == TRACEDEC_BY_CPU)
		ret = cpu_rows_sum(rows, view) ? 0 : fail_memory(err);
	else if (by == TRACEDEC_BY_CONTEXT)
		ret = context_rows_sum(rows, view) ? 0 : fail_memory(err);
	else if (rows_are_code(by))
		ret = sum_code(rows, view, by, err);
	else
		ret = sum_owners(rows, &owners, view, by) ? 0 : fail_memory(err);
	table_free(&owners);
	if (!ret)
		array_sort(&rows->all,
			   view->opts.flags & TRACEDEC_VIEW_SORT_TOTAL ? by_total : by_self);
	return ret;
}

void rows_free(struct rows *rows)
{
	array_free(&rows->all);
	array_free(&rows->lines);
	arena_free(&rows->names);
}

/* Takes over @rows on success. */
static int publish(struct rows *rows, const struct view *view, struct tracedec_table **result,
		   struct tracedec_error *err)
{
	struct public_table *table = malloc(sizeof(*table) + rows->all.count * sizeof(void *));

	if (!table)
		return fail_memory(err);
	for (size_t i = 0; i < rows->all.count; i++)
		table->pointers[i] = &rows->all.items[i].public;
	table->public = (struct tracedec_table){ view->unit, view->total, table->pointers,
						 rows->all.count };
	table->rows = *rows;
	*result = &table->public;
	return 0;
}

int tracedec_table(const struct tracedec_profile *profile, const struct tracedec_view_opts *opts,
		   struct tracedec_table **table, struct tracedec_error *err)
{
	struct rows rows = {};
	struct view view;
	int ret = view_init(&view, profile, opts, err);

	ret = ret ?: rows_sum(&rows, &view, view.opts.by, err);
	ret = ret ?: publish(&rows, &view, table, err);
	if (ret)
		rows_free(&rows);
	view_free(&view);
	return ret;
}

void tracedec_table_free(struct tracedec_table *table)
{
	struct public_table *ours = (struct public_table *)table;

	if (ours)
		rows_free(&ours->rows);
	free(ours);
}
