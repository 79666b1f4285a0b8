// SPDX-License-Identifier: GPL-2.0-only
/* Putting an annotation together, and writing it as JSON. */
#include <stdarg.h>

#include "annotate/annotation.h"
#include "annotate/code.h"
#include "base/opts.h"
#include "output/report/summary.h"
#include "session/inspect.h"

#define NEEDED_FLAGS (TRACEDEC_OPEN_INLINE | TRACEDEC_OPEN_ADDRESSES)

bool annotation_note(struct annotation *annotation, const char *format, ...)
{
	char text[1024];
	const char *copy;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	array_for_each(note, &annotation->notes) {
		if (!strcmp(*note, text))
			return true;
	}
	copy = arena_strdup(&annotation->strings, text);
	return copy && array_push(&annotation->notes, copy);
}

const struct source_file *annotation_file(const struct annotation *annotation, const char *path)
{
	array_for_each(file, &annotation->files) {
		if (!strcmp(file->path, path))
			return &file->source;
	}
	return NULL;
}

static bool read_file(struct annotation *annotation, const char *path)
{
	struct annotated_file *file;

	if (annotation_file(annotation, path))
		return true;
	file = array_add(&annotation->files);
	if (!file)
		return false;
	file->path = path;
	return source_file_read(&file->source, path, annotation->view.opts.source_dir,
				annotation->frame->module);
}

/* A library's headers are often all missing, so only the first missing file is named. */
static bool note_file_problems(struct annotation *annotation)
{
	size_t missing = 0;

	array_for_each(file, &annotation->files) {
		if (!file->source.problem || (!file->source.text && missing++))
			continue;
		if (!annotation_note(annotation, "%s: %s", file->path, file->source.problem))
			return false;
	}
	return missing < 2 || annotation_note(annotation, "%zu more source file%s missing",
					      missing - 1, missing > 2 ? "s are" : " is");
}

static bool read_files(struct annotation *annotation)
{
	const struct tracedec_module *module = annotation->frame->module;
	const struct line_sum *sum, *heaviest = NULL;

	table_for_each(sum, &annotation->lines) {
		if (!heaviest || (compare(sum->own, heaviest->own) ?:
					  compare(sum->weights.total, heaviest->weights.total)) > 0)
			heaviest = sum;
	}
	if (!heaviest)
		return annotation_note(annotation, "there are no source lines for it in %s%s",
				       module->name,
				       module->code == TRACEDEC_CODE_KERNEL ?
					       "; give --vmlinux" :
				       module->code == TRACEDEC_CODE_JIT ?
					       "" :
					       "; build it with -g, or install its debug package");
	if (!read_file(annotation, heaviest->file))
		return false;
	table_for_each(sum, &annotation->lines) {
		if (!read_file(annotation, sum->file))
			return false;
	}
	return note_file_problems(annotation);
}

static void write_place(struct json *json, const char *file, u32 line, u64 self, u64 total)
{
	json_string(json, "file", file);
	json_u64(json, "line", line);
	json_u64(json, "self", self);
	json_u64(json, "total", total);
}

static int line_order(const void *left, const void *right)
{
	const struct line_sum *a = left, *b = right;

	return compare(b->own, a->own) ?: strcmp(a->file, b->file) ?: compare(a->line, b->line);
}

static void write_lines(struct json *json, const struct annotation *annotation,
			struct line_sum *sums, size_t count)
{
	qsort(sums, count, sizeof(*sums), line_order);
	json_array(json, "lines");
	for (const struct line_sum *sum = sums; sum < sums + count; sum++) {
		json_object(json, NULL);
		write_place(json, sum->file, sum->line, sum->weights.self, sum->weights.total);
		json_bool(json, "inlined", !sum->own);
		json_string(json, "text",
			    source_file_line(annotation_file(annotation, sum->file), sum->line));
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_instructions(struct json *json, const struct annotation *annotation)
{
	json_array(json, "instructions");
	array_for_each(instruction, &annotation->instructions) {
		json_object(json, NULL);
		json_u64(json, "address", instruction->address);
		json_string(json, "text", instruction->text);
		write_place(json, instruction->innermost.file, instruction->innermost.line,
			    instruction->self, instruction->total);
		json_object_end(json);
	}
	json_array_end(json);
}

static int write_json(struct annotation *annotation, const struct tracedec_status *status,
		      FILE *out, struct tracedec_error *err)
{
	const struct table *lines = &annotation->lines;
	struct line_sum *sums =
		arena_copy(&annotation->strings, lines->entries, lines->count * sizeof(*sums));
	struct json json = { .out = out };

	if (!sums)
		return fail_memory(err);
	json_object(&json, NULL);
	summary_json(&json, &annotation->view, status);
	json_object(&json, "function");
	json_string(&json, "name", annotation->frame->name);
	json_string(&json, "module", annotation->frame->module->name);
	json_u64(&json, "self", annotation->weights.self);
	json_u64(&json, "total", annotation->weights.total);
	json_object_end(&json);
	json_array(&json, "problems");
	array_for_each(note, &annotation->notes)
		json_string(&json, NULL, *note);
	json_array_end(&json);
	write_lines(&json, annotation, sums, lines->count);
	write_instructions(&json, annotation);
	json_object_end(&json);
	json_newline(&json);
	return 0;
}

static int check_request(struct tracedec_session *session,
			 const struct tracedec_annotate_opts *what, struct tracedec_error *err)
{
	if (what->flags & ~(u64)TRACEDEC_ANNOTATE_ASM)
		return fail(err, -EINVAL, "a flag needs a newer libtracedec than this one");
	if (!what->function || !*what->function)
		return fail(err, -EINVAL, "name the function to annotate");
	if ((session_opts(session)->flags & NEEDED_FLAGS) != NEEDED_FLAGS)
		return fail(
			err, -EINVAL,
			"an annotation needs a session with TRACEDEC_OPEN_INLINE and TRACEDEC_OPEN_ADDRESSES");
	return 0;
}

static int write_annotation(struct annotation *annotation, struct tracedec_session *session,
			    struct code_finder *finder, const struct tracedec_annotate_opts *what,
			    FILE *out, struct tracedec_error *err)
{
	bool is_json = annotation->view.opts.flags & TRACEDEC_VIEW_JSON;
	bool with_asm = what->flags & TRACEDEC_ANNOTATE_ASM;
	const struct tracedec_status *status;
	int ret = tracedec_status(session, &status, err);

	ret = ret ?: summary_explain_empty(&annotation->view, status, err);
	ret = ret ?: annotation_sum(annotation, what, err);
	ret = ret ?: annotation_disassemble(annotation, finder, err);
	if (ret)
		return ret;
	/* Nobody misses the instructions who did not ask for them. */
	if (!with_asm && annotation->lines.count)
		annotation->notes.count = 0;
	if (!read_files(annotation))
		return fail_memory(err);
	if (is_json)
		return write_json(annotation, status, out, err);
	if (!(annotation->view.opts.flags & TRACEDEC_VIEW_NO_SUMMARY))
		summary_print(out, &annotation->view, status);
	return annotation_print(annotation, with_asm, out, err);
}

static void annotation_free(struct annotation *annotation)
{
	array_for_each(file, &annotation->files)
		source_file_free(&file->source);
	array_free(&annotation->files);
	array_free(&annotation->notes);
	array_free(&annotation->instructions);
	table_free(&annotation->addresses);
	table_free(&annotation->lines);
	labels_free(&annotation->labels);
	arena_free(&annotation->strings);
	view_free(&annotation->view);
}

int tracedec_annotate(struct tracedec_session *session, const struct tracedec_annotate_opts *what,
		      const struct tracedec_view_opts *opts, FILE *out, struct tracedec_error *err)
{
	struct annotation annotation = { .lines = TABLE(struct line_sum, line),
					 .addresses = TABLE(struct address_sum, frame) };
	struct tracedec_profile *profile = NULL;
	struct tracedec_annotate_opts ours;
	struct code_finder *finder;
	int ret = opts_copy(&ours, what, err) ?: check_request(session, &ours, err);

	if (ret)
		return ret;
	finder = code_finder_new(session, ours.function);
	if (!finder)
		return fail_memory(err);
	labels_init(&annotation.labels, LABEL_FUNCTIONS);
	ret = tracedec_profile(session, 0, 0, &profile, err);
	ret = ret ?: view_init(&annotation.view, profile, opts, err);
	ret = ret ?: write_annotation(&annotation, session, finder, &ours, out, err);
	annotation_free(&annotation);
	tracedec_profile_free(profile);
	code_finder_free(finder);
	return ret ?: text_flush(out, err);
}
