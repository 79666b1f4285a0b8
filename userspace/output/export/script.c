// SPDX-License-Identifier: GPL-2.0-only
/*
 * The text of "perf script".
 *
 * It has no place for a verdict, so a stack that did not reach its root ends in a frame called
 * "[truncated]" or "[broken]", which our importer turns back into one. It has no spans either, so
 * blocked and wall time are written as samples whose periods are microseconds.
 */
#include <inttypes.h>

#include "base/table.h"
#include "output/export/event_log.h"
#include "session/inspect.h"
#include "trace/script_export.h"

#define MAX_CACHED_TEXT (16 * MIB)

/* Where the line of a frame lies in the cache. */
struct line {
	const struct tracedec_frame *frame;
	s64 pid; /* of JIT code, whose module is named after it */
	size_t start;
	size_t size;
};

struct script_writer {
	FILE *out;
	struct tracedec_session *session;
	u64 sweep_count; /* of the session, when the cache was last emptied */
	struct table lines;
	struct buffer text;
};

/* Other tools tell kernel and JIT code by the names that perf gives their modules. */
static void append_module(struct buffer *text, const struct tracedec_module *module, s64 pid)
{
	if (module->code == TRACEDEC_CODE_JIT)
		buffer_printf(text, "/tmp/perf-%" PRId64 ".map", pid);
	else if (!strcmp(module->name, "[kernel]"))
		text_append(text, "[kernel.kallsyms]");
	else if (module->code == TRACEDEC_CODE_EMULATED || !module->path[0])
		text_append(text, module->name);
	else
		text_append(text, module->path);
}

static void append_frame(struct buffer *text, const struct tracedec_frame *frame, s64 pid,
			 bool with_line)
{
	buffer_printf(text, "\t%16" PRIx64 " ", frame->address);
	text_append(text, frame->name);

	/* Readers take the last "+0x" for the offset, and drop it. */
	text_append(text, strstr(frame->name, "+0x") ? "+0x0 (" : " (");
	if (frame->flags & TRACEDEC_FRAME_INLINED)
		text_append(text, "inlined");
	else if (frame->flags & TRACEDEC_FRAME_GAP)
		text_append(text, "[unknown]");
	else
		append_module(text, frame->module, pid);
	buffer_printf(text, ")\n");
	if (with_line && frame->file && frame->line) {
		text_append(text, "  ");
		text_append(text, frame->file);
		buffer_printf(text, ":%u\n", frame->line);
	}
}

static void clear_cache(struct script_writer *writer)
{
	table_clear(&writer->lines);
	buffer_clear(&writer->text);
	writer->sweep_count = session_sweep_count(writer->session);
}

static bool write_frame(struct script_writer *writer, const struct tracedec_frame *frame, s32 pid)
{
	struct line key = { .frame = frame }, *line;

	if (frame->module->code == TRACEDEC_CODE_JIT)
		key.pid = max(pid, 0);
	if (writer->text.size > MAX_CACHED_TEXT)
		clear_cache(writer);
	line = table_add(&writer->lines, &key);
	if (line && !line->size) {
		line->start = writer->text.size;
		append_frame(&writer->text, frame, key.pid,
			     session_opts(writer->session)->flags & TRACEDEC_OPEN_INLINE);
		line->size = writer->text.size - line->start;
	}
	if (!line || writer->text.failed)
		return false;
	fwrite_unlocked(writer->text.data + line->start, 1, line->size, writer->out);
	return true;
}

static bool write_event(struct script_writer *writer, const struct tracedec_event *event,
			const char *name)
{
	const struct tracedec_entry entry = entry_of_event(event);
	const struct tracedec_thread *thread = event->thread;
	const char *incomplete = entry_incomplete_label(&entry);
	FILE *out = writer->out;

	text_print(out, thread->name);
	if (thread->pid >= 0)
		fprintf(out, " %5d/%-5d ", thread->pid, thread->tid);
	else
		fprintf(out, " %5d ", thread->tid);
	if (event->cpu >= 0)
		fprintf(out, "[%03d] ", event->cpu);
	fprintf(out, "%5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", event->time_ns / NSEC_PER_SEC,
		event->time_ns % NSEC_PER_SEC / NSEC_PER_USEC, event->period);
	text_print(out, name);
	fputs(": \n", out);
	for (const struct tracedec_stack *stack = event->stack; stack; stack = stack->caller)
		if (!write_frame(writer, stack->frame, thread->pid))
			return false;
	if (incomplete)
		fprintf(out, "\t%16d %s ([unknown])\n", 0, incomplete);
	fputc('\n', out);
	return true;
}

static int write_sample(const struct tracedec_event *event, void *arg, struct tracedec_error *err)
{
	struct script_writer *writer = arg;

	/* After a sweep, another frame may have the address of one that is cached. */
	if (writer->sweep_count != session_sweep_count(writer->session))
		clear_cache(writer);
	if (event->activity == TRACEDEC_SAMPLE && !write_event(writer, event, event->counter->name))
		return fail_memory(err);
	return ferror(writer->out) ? text_flush(writer->out, err) : 0;
}

static int write_times(struct script_writer *writer, struct tracedec_session *session,
		       const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	struct event_log log = {};
	int ret = event_log_read(&log, session, opts, err);
	char name[16];

	snprintf(name, sizeof(name), "%s-us", view_time_name(opts->time));
	for (size_t i = 0; !ret && i < log.by_time.count && !ferror(writer->out); i++) {
		const struct tracedec_event event = event_log_at(&log, log.by_time.items[i]);

		if (event.period && !write_event(writer, &event, name))
			ret = fail_memory(err);
	}
	event_log_free(&log);
	return ret;
}

int tracedec_export_script(struct tracedec_session *session, const struct tracedec_view_opts *opts,
			   FILE *out, struct tracedec_error *err)
{
	struct script_writer writer = { .out = out,
					.session = session,
					.lines = TABLE(struct line, pid) };
	struct tracedec_view_opts ours;
	int ret = view_copy_opts(&ours, opts, err);

	if (ret)
		return ret;
	fputs("# ========\n" SCRIPT_EXPORT_COMMENT "\n# ========\n#\n", out);
	if (ours.time == TRACEDEC_TIME_CPU)
		ret = session_for_each_event(session, write_sample, &writer, err);
	else
		ret = write_times(&writer, session, opts, err);
	table_free(&writer.lines);
	buffer_free(&writer.text);
	return ret ?: text_flush(out, err);
}
