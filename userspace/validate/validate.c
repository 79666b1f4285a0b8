// SPDX-License-Identifier: GPL-2.0-only
/* Validating a trace: a pass over it with an audit as the inspector. */
#include "validate/sample_check.h"
#include "session/inspect.h"

static int audit_session(struct tracedec_session *session, struct audit *audit,
			 struct tracedec_error *err)
{
	const struct tracedec_status *status;
	const struct tracedec_event *event;
	int ret;

	session_set_inspector(session, &audit->inspector);
	do {
		ret = tracedec_next(session, &event, err);
	} while (ret > 0);
	ret = ret ?: tracedec_status(session, &status, err);
	session_set_inspector(session, NULL);
	if (ret)
		return ret;
	for (size_t i = 0; i < status->nr_health; i++)
		findings_note_health(audit->findings, status->health[i]->code,
				     status->health[i]->message);
	return audit_finish(audit) ? fail_memory(err) : findings_close(audit->findings, err);
}

int tracedec_validate(struct tracedec_session *session, const struct tracedec_validate_opts *opts,
		      struct tracedec_validation **validation, struct tracedec_error *err)
{
	struct findings *findings;
	struct audit audit;
	int ret;

	if (!(session_opts(session)->flags & TRACEDEC_OPEN_ADDRESSES))
		return fail(
			err, -EINVAL,
			"cannot validate a session without addresses; open it with TRACEDEC_OPEN_ADDRESSES");
	ret = findings_new(opts, &findings, err);
	if (ret)
		return ret;
	if (audit_init(&audit, findings, session_workers(session), session_opts(session)->vmlinux))
		ret = fail_memory(err);
	else
		ret = audit_session(session, &audit, err);
	audit_free(&audit);
	if (ret)
		tracedec_validation_free(&findings->result);
	else
		*validation = &findings->result;
	return ret;
}
