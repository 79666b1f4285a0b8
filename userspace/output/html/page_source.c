// SPDX-License-Identifier: GPL-2.0-only
#include "base/table.h"
#include "output/html/page_source.h"
#include "output/source_file.h"

#define CONTEXT_LINES 4

static int by_place(const void *left, const void *right)
{
	const struct tracedec_frame *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->file, b->file)		 ?:
		       compare(a->line, b->line) ?:
						   strcmp(a->module->path, b->module->path);
}

static bool find_frames(struct table *frames, const struct tracedec_profile *profile)
{
	for (size_t i = 0; i < profile->nr_entries; i++) {
		for (const struct tracedec_stack *stack = profile->entries[i]->stack; stack;
		     stack = stack->caller) {
			if (stack->frame->file && !table_add(frames, &stack->frame))
				return false;
		}
	}
	return true;
}

/* The frames are all in one file, in the order of their lines. */
static bool write_file(struct json *json, const struct tracedec_frame *const *frames, size_t count,
		       const char *directory)
{
	struct source_file file;
	bool ok = source_file_read(&file, frames[0]->file, directory, frames[0]->module);
	u32 line = 1;

	json_object(json, NULL);
	json_string(json, "path", frames[0]->file);
	json_string(json, "problem", file.problem);
	json_array(json, "lines");
	for (size_t i = 0; ok && i < count; i++) {
		line = max(line, frames[i]->line - min(frames[i]->line, (u32)CONTEXT_LINES));
		for (; line <= (u64)frames[i]->line + CONTEXT_LINES && line <= file.lines.count;
		     line++) {
			json_array(json, NULL);
			json_u64(json, NULL, line);
			json_string(json, NULL, source_file_line(&file, line));
			json_array_end(json);
		}
	}
	json_array_end(json);
	json_object_end(json);
	source_file_free(&file);
	return ok;
}

bool page_write_sources(struct json *json, const struct view *view)
{
	struct table table = TABLE_OF_KEYS(const void *);
	bool ok = find_frames(&table, view->profile);
	const struct tracedec_frame **frames = table.entries;

	if (table.count)
		qsort(frames, table.count, sizeof(void *), by_place);
	json_array(json, "sources");
	for (size_t first = 0, end = 0; ok && first < table.count; first = end) {
		while (end < table.count && !strcmp(frames[end]->file, frames[first]->file))
			end++;
		ok = write_file(json, frames + first, end - first, view->opts.source_dir);
	}
	json_array_end(json);
	table_free(&table);
	return ok;
}
