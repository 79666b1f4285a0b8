// SPDX-License-Identifier: GPL-2.0-only
/* A session over a file: one pass, in which each event is handed out once and then forgotten. */
#include "session/formats.h"
#include "session/session.h"

struct file_session {
	struct input *input;
	size_t taken; /* of the accounting stage's events */
};

static int file_next(struct tracedec_session *session, u64 deadline,
		     const struct tracedec_event **event, struct tracedec_error *err)
{
	struct file_session *file = session->private;

	while (file->taken >= session->accounting.events.count) {
		int ret = session_step(session, err);

		file->taken = 0;
		if (ret <= 0)
			return ret;
	}
	*event = &session->accounting.events.items[file->taken++];
	return 1;
}

static int file_accumulate(struct tracedec_session *session, u64 start,
			   struct accumulator *accumulator, struct tracedec_error *err)
{
	const struct tracedec_event *event;
	int ret;

	while ((ret = file_next(session, UINT64_MAX, &event, err)) > 0) {
		ret = accumulator_add(accumulator, event, err);
		if (ret)
			break;
	}
	return ret;
}

static void file_free(struct tracedec_session *session)
{
	struct file_session *file = session->private;

	if (session->source)
		session->source->ops->free(session->source);
	input_free(file->input);
	free(file);
}

static const struct session_ops file_ops = {
	.next = file_next,
	.accumulate = file_accumulate,
	.free = file_free,
};

static int open_source(struct tracedec_session *session, const char *path,
		       struct tracedec_error *err)
{
	struct file_session *file = calloc(1, sizeof(*file));
	struct source *source;
	int ret;

	if (!file)
		return fail_memory(err);
	session->private = file;
	ret = formats_open_files(path, session->shared.opts.more_paths, &file->input, &source, err);
	return ret ?: session_attach(session, source, err);
}

int tracedec_open(const char *path, const struct tracedec_open_opts *opts,
		  struct tracedec_session **session, struct tracedec_error *err)
{
	struct tracedec_session *opened;
	int ret = session_new(&file_ops, opts, &opened, err);

	if (ret)
		return ret;
	ret = open_source(opened, path, err);
	if (ret) {
		tracedec_close(opened);
		return ret;
	}
	*session = opened;
	return 0;
}
