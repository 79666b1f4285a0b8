// SPDX-License-Identifier: GPL-2.0-only
/* Validating a trace: one pass over its events, with a struct sample_check as the inspector. */
#include "validate/sample_check.h"
#include "session/inspect.h"

static int check_session(struct tracedec_session *session, struct sample_check *check,
			 struct tracedec_error *err)
{
	const struct tracedec_status *status;
	const struct tracedec_event *event;
	int ret;

	session_set_inspector(session, &check->inspector);
	do {
		ret = tracedec_next(session, &event, err);
	} while (ret > 0);
	ret = ret ?: tracedec_status(session, &status, err);
	session_set_inspector(session, NULL);
	if (ret)
		return ret;
	for (size_t i = 0; i < status->nr_health; i++)
		findings_add_health(check->findings, status->health[i]->code,
				    status->health[i]->message);
	return sample_check_finish(check) ? fail_memory(err) : findings_close(check->findings, err);
}

int tracedec_validate(struct tracedec_session *session, const struct tracedec_validate_opts *opts,
		      struct tracedec_validation **validation, struct tracedec_error *err)
{
	struct findings *findings;
	struct sample_check check;
	int ret;

	if (!(session_opts(session)->flags & TRACEDEC_OPEN_ADDRESSES))
		return fail(
			err, -EINVAL,
			"cannot validate a session without addresses; open it with TRACEDEC_OPEN_ADDRESSES");
	ret = findings_new(opts, &findings, err);
	if (ret)
		return ret;
	if (sample_check_init(&check, findings, session))
		ret = fail_memory(err);
	else
		ret = check_session(session, &check, err);
	sample_check_free(&check);
	if (ret)
		tracedec_validation_free(&findings->result);
	else
		*validation = &findings->result;
	return ret;
}
