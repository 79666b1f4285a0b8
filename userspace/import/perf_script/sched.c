// SPDX-License-Identifier: GPL-2.0-only
/*
 * A tracepoint is printed in the kernel's own format, or in a short one if perf found the plug-ins of
 * libtraceevent:
 *
 *	prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120
 *	a:1 [120] S ==> b:2 [120]
 *	comm=b pid=2 prio=120 target_cpu=000
 *	b:2 [120] success=1 CPU:000
 */
#include "perf/sched_switch.h"
#include "import/perf_script/sched.h"

static bool number_at(const char *start, const char *end, u32 *number)
{
	struct strview text = { start, end };
	u64 value;

	if (!strview_take_decimal(&text, &value) || value >= ID_UNKNOWN)
		return false;
	*number = value;
	return true;
}

/* Reads a task in either format; @comm_key and @pid_key are those of the kernel's. */
static bool parse_task(struct strview text, const char *comm_key, const char *pid_key,
		       struct strview *comm, u32 *tid)
{
	const char *at;

	text = strview_trim(text);
	if (strview_skip(&text, comm_key)) {
		at = strview_find_last(text, pid_key);
		*comm = (struct strview){ text.start, at };
		return at && number_at(at + strlen(pid_key), text.end, tid);
	}
	for (struct strview rest = text; (at = strview_find(rest, " [")); rest.start = at + 1) {
		struct strview digits = {
			strview_find_last((struct strview){ text.start, at }, ":"), at
		};
		u64 value;

		*comm = (struct strview){ text.start, digits.start };
		if (digits.start && strview_skip(&digits, ":") && strview_decimal(digits, &value))
			return number_at(digits.start, at, tid);
	}
	return false;
}

static bool parse_switch(const struct script_header *header, struct record *record,
			 struct strview *next_comm)
{
	struct strview details = header->details;
	const char *arrow = strview_find(details, " ==> ");
	struct strview prev = { details.start, arrow }, prev_comm, state;
	u32 prev_tid, next_tid;

	if (!arrow || !parse_task(prev, "prev_comm=", " prev_pid=", &prev_comm, &prev_tid) ||
	    !parse_task((struct strview){ arrow + strlen(" ==> "), details.end },
			"next_comm=", " next_pid=", next_comm, &next_tid))
		return false;
	state = strview_take_last_word(&prev);
	strview_skip(&state, "prev_state=");
	if (!strview_size(state))
		return false;
	record->type = RECORD_SWITCH;
	record->sched = sched_switch_to(header->tid, prev_tid, next_tid);
	record->sched.state = sched_state_of_letter(*state.start);
	return true;
}

void script_sched_identify(struct script_header *header)
{
	struct strview prev = header->details, comm;
	u32 tid;

	if (header->tid != ID_UNKNOWN || !strview_find(header->event, "sched_switch"))
		return;
	prev.end = strview_find(prev, " ==> ");
	if (prev.end && parse_task(prev, "prev_comm=", " prev_pid=", &comm, &tid)) {
		header->comm = comm;
		header->tid = tid;
	}
}

static bool parse_wake(struct strview details, u32 flags, struct record *record)
{
	struct strview comm;
	u32 tid;

	if (!parse_task(details, "comm=", " pid=", &comm, &tid))
		return false;
	record->type = RECORD_WAKE;
	record->wake = (struct wake_record){ .pid = ID_UNKNOWN, .tid = tid, .flags = flags };
	return true;
}

/* "PERF_RECORD_SWITCH_CPU_WIDE OUT preempt  next pid/tid: 2/2", from --show-switch-events. */
static bool parse_switch_record(const struct script_header *header, struct record *record,
				struct strview *next_comm)
{
	struct strview rest = header->details, type = strview_take_word(&rest);
	struct strview direction = strview_take_word(&rest);

	if (!strview_starts(type, "PERF_RECORD_SWITCH"))
		return false;
	record->type = RECORD_SWITCH;
	record->sched = (struct switch_record){ .next_pid = ID_UNKNOWN, .next_tid = ID_UNKNOWN };
	if (strview_is(direction, "OUT")) {
		if (!strview_is(strview_take_word(&rest), "preempt"))
			record->sched.state = TRACECAP_STATE_SLEEPING;
		return true;
	}
	record->sched.next_pid = record->pid;
	record->sched.next_tid = record->tid;
	*next_comm = header->comm;
	record->pid = ID_UNKNOWN;
	record->tid = ID_UNKNOWN;
	record->comm = NULL;
	return strview_is(direction, "IN");
}

bool script_sched_parse(const struct script_header *header, struct record *record,
			struct strview *next_comm)
{
	struct strview name = header->event;
	const char *end;

	*next_comm = (struct strview){};
	if (!header->has_time)
		return false;
	if (header->is_side_band)
		return parse_switch_record(header, record, next_comm);
	strview_skip(&name, "sched:");
	if (!strview_skip(&name, "sched_"))
		return false;

	/* Terms and modifiers may follow the name. */
	for (end = name.start; end < name.end && *end != '/' && *end != ':';)
		end++;
	name.end = end;
	if (strview_is(name, "switch"))
		return parse_switch(header, record, next_comm);
	if (strview_is(name, "wakeup_new"))
		return parse_wake(header->details, TRACECAP_WAKE_NEW, record);
	return (strview_is(name, "wakeup") || strview_is(name, "waking")) &&
	       parse_wake(header->details, 0, record);
}
