// SPDX-License-Identifier: GPL-2.0-only
#include "capture/record_writer.h"
#include "trace/whole.h"

static int put_record(struct record_sink *sink, const struct record *record,
		      struct tracedec_error *err)
{
	return writer_put(container_of(sink, struct scribe, sink)->writer, record, err);
}

int scribe_prepare(struct scribe *scribe, const struct round *round, struct tracedec_error *err)
{
	const struct capture *capture = scribe->targets->capture;

	scribe->sink.put = put_record;
	scribe->before_exec = capture->config.on_exec;
	scribe->assets = assets_new(&scribe->sink, capture->config.kernel_stacks);
	if (!scribe->assets)
		return fail_memory(err);
	return assets_prepare(scribe->assets, !(capture->backend->host_flags & HOST_USER_ONLY),
			      round->records.items, round->records.count, err);
}

void scribe_free(struct scribe *scribe)
{
	assets_free(scribe->assets);
}

int scribe_begin(struct scribe *scribe, const struct host_record *host, struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_HOST, scribe->written);

	scribe->start = scribe->written;
	record.host = *host;
	return assets_side_band(scribe->assets, &record, err);
}

static int write_scan(struct scribe *scribe, u64 time, struct tracedec_error *err)
{
	struct round *scan = &scribe->targets->scan;
	int ret = 0;

	for (size_t i = 0; !ret && i < scan->records.count; i++) {
		scan->records.items[i].time = time;
		ret = assets_side_band(scribe->assets, &scan->records.items[i], err);
	}
	round_clear(scan);
	return ret;
}

/* False if memory ran out. */
static bool count_event(struct scribe *scribe, const struct record *event)
{
	if (event->type == RECORD_SAMPLE) {
		if (event->tid == TRACECAP_PID_IDLE)
			scribe->summary->idle++;
		else
			scribe->summary->samples++;
		watchdog_saw(scribe->watchdog, event->cpu, event->pid, event->tid);
	} else if (event->type == RECORD_SWITCH && event->cpu != ID_UNKNOWN) {
		scribe->summary->switches++;
		watchdog_saw(scribe->watchdog, event->cpu, event->sched.next_pid,
			     event->sched.next_tid);
		/* Until the start, some CPUs may have been recording and others not. */
		return event->time == scribe->start || watchdog_pair(scribe->watchdog, event);
	}
	return true;
}

/* Returns 1 if @record is, or has become, an event for the caller to write. */
static int take_record(struct scribe *scribe, struct record *record, struct tracedec_error *err)
{
	bool event = record_is_event(record->type), exec;
	struct record switch_in;
	int ret;

	if (event ? scribe->before_exec : !targets_concern(scribe->targets, record))
		return 0;
	record->time = max(record->time, scribe->written);
	if (!targets_see(scribe->targets, record))
		return fail_memory(err);
	if (unlikely(scribe->targets->scan.records.count)) {
		ret = write_scan(scribe, record->time, err);
		if (ret)
			return ret;
	}
	if (event) {
		if (!count_event(scribe, record))
			return fail_memory(err);
		return assets_event(scribe->assets, record, err) ?: 1;
	}

	exec = record->type == RECORD_THREAD && record->thread.change == THREAD_EXEC;
	if (likely(!scribe->before_exec) || !exec)
		return assets_side_band(scribe->assets, record, err);

	/* The command's life begins here, on a CPU that it took while it was still our stub. */
	scribe->before_exec = false;
	watchdog_saw(scribe->watchdog, record->cpu, record->pid, record->tid);
	switch_in = (struct record){
		.type = RECORD_SWITCH,
		.cpu = record->cpu,
		.time = record->time,
		.pid = ID_UNKNOWN,
		.tid = ID_UNKNOWN,
		.sched = { .next_pid = record->pid, .next_tid = record->tid },
	};
	ret = assets_side_band(scribe->assets, record, err);
	*record = switch_in;
	return ret ?: scribe->targets->capture->config.sched;
}

int scribe_write(struct scribe *scribe, struct round *round, struct tracedec_error *err)
{
	struct record *records;
	size_t events = 0;
	int ret;

	if (!round_sort(round))
		return fail_memory(err);
	records = round->records.items;
	for (size_t i = 0; i < round->records.count; i++) {
		ret = take_record(scribe, &records[i], err);
		if (ret < 0)
			return ret;
		if (ret && events++ != i)
			records[events - 1] = records[i];
	}
	ret = events ? writer_put_events(scribe->writer, records, events, err) : 0;
	round_clear(round);
	scribe->written = round->limit;
	return ret;
}

int scribe_end_batch(struct scribe *scribe, bool wait, struct tracedec_error *err)
{
	int ret = assets_ready(scribe->assets, scribe->writer, scribe->written, err);

	if (ret < 0 || (!ret && !wait && !writer_is_overfull(scribe->writer)))
		return ret;
	ret = assets_flush(scribe->assets, scribe->writer, scribe->written, false, err);
	if (!ret)
		ret = writer_flush(scribe->writer, scribe->written, err);
	return ret ?: 1;
}

int scribe_finish(struct scribe *scribe, struct tracedec_error *err)
{
	int ret = assets_flush(scribe->assets, scribe->writer, scribe->written, true, err);

	return ret ?: writer_finish(scribe->writer, scribe->written, err);
}
