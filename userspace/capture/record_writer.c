// SPDX-License-Identifier: GPL-2.0-only
#include "capture/record_writer.h"
#include "trace/whole.h"

static int put_record(struct record_sink *sink, const struct record *record,
		      struct tracedec_error *err)
{
	struct record_writer *record_writer = container_of(sink, struct record_writer, sink);
	int ret = writer_put(record_writer->writer, record, err);

	if (!ret && !lost_exits_track(&record_writer->lost_exits, record))
		return fail_memory(err);
	/* The assets have completed the record by now, so a mapping tells which file it is of. */
	return ret ?: runtimes_side_band(record_writer->runtimes, record, err);
}

int record_writer_prepare(struct record_writer *record_writer, const struct record_queue *queue,
			  struct tracedec_error *err)
{
	const struct capture *capture = record_writer->targets->capture;

	record_writer->sink.put = put_record;
	setuid_exec_init(&record_writer->execs);
	lost_exits_init(&record_writer->lost_exits);
	record_writer->before_exec = capture->config.on_exec;
	record_writer->assets = assets_new(&record_writer->sink, capture->config.kernel_stacks,
					   record_writer->held_files);
	record_writer->runtimes = runtimes_new(capture, &record_writer->sink);
	if (!record_writer->assets || !record_writer->runtimes)
		return fail_memory(err);
	return assets_prepare(record_writer->assets,
			      !(capture->backend->host_flags & HOST_USER_ONLY),
			      queue->records.items, queue->records.count, err);
}

void record_writer_free(struct record_writer *record_writer)
{
	runtimes_free(record_writer->runtimes);
	assets_free(record_writer->assets);
	setuid_exec_free(&record_writer->execs);
	lost_exits_free(&record_writer->lost_exits);
}

int record_writer_begin(struct record_writer *record_writer, const struct host_record *host,
			struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_HOST, record_writer->written);

	record_writer->start = record_writer->written;
	record.host = *host;
	return assets_side_band(record_writer->assets, &record, err);
}

static int write_scan(struct record_writer *record_writer, u64 time, struct tracedec_error *err)
{
	struct record_queue *scan = &record_writer->targets->scan;
	int ret = 0;

	for (size_t i = 0; !ret && i < scan->records.count; i++) {
		scan->records.items[i].time = time;
		ret = assets_side_band(record_writer->assets, &scan->records.items[i], err);
	}
	record_queue_clear(scan);
	return ret;
}

static int write_lost_exits(struct record_writer *record_writer, u64 time,
			    struct tracedec_error *err)
{
	if (!lost_exits_find(&record_writer->lost_exits, time, &record_writer->targets->scan))
		return fail_memory(err);
	return write_scan(record_writer, time, err);
}

/* False if memory ran out. */
static bool count_event(struct record_writer *record_writer, const struct record *event)
{
	if (event->type == RECORD_SAMPLE) {
		if (event->tid == TRACECAP_PID_IDLE)
			record_writer->summary->idle += 1 + event->sample.merged;
		else
			record_writer->summary->samples += 1 + event->sample.merged;
		watchdog_set_current(record_writer->watchdog, event->cpu, event->pid, event->tid);
	} else if (event->type == RECORD_SWITCH && event->cpu != ID_UNKNOWN) {
		record_writer->summary->switches++;
		watchdog_set_current(record_writer->watchdog, event->cpu, event->sched.next_pid,
				     event->sched.next_tid);
		/* Until the start, some CPUs may have been recording and others not. */
		return event->time == record_writer->start ||
		       watchdog_track_switch(record_writer->watchdog, event);
	}
	return true;
}

static int warn_of_setuid_exec(struct record_writer *record_writer, const struct record *record,
			       struct tracedec_error *err)
{
	const struct capture *capture = record_writer->targets->capture;
	struct record warning = record_of_trace(RECORD_NOTE, record->time);
	int ret;

	if (!(capture->backend->host_flags & HOST_PER_TASK) ||
	    capture->config.target != TARGET_PROCESSES)
		return 0;
	ret = setuid_exec_check(&record_writer->execs, record, &warning.note);
	if (ret <= 0)
		return ret ? fail_memory(err) : 0;
	supervisor_notify(record_writer->supervisor, warning.note.code, warning.note.message);
	return assets_side_band(record_writer->assets, &warning, err);
}

/* Returns 1 if @record is, or has become, an event for the caller to write. */
static int take_record(struct record_writer *record_writer, struct record *record,
		       struct arena *arena, struct tracedec_error *err)
{
	bool event = record_is_event(record->type), exec;
	struct record switch_in;
	int ret;

	if (event ? record_writer->before_exec : !targets_match(record_writer->targets, record))
		return 0;
	if (event && record_writer->targets->filter_events &&
	    !targets_own_event(record_writer->targets, record))
		return 0;
	record->time = max(record->time, record_writer->written);
	if (!targets_update(record_writer->targets, record))
		return fail_memory(err);
	if (unlikely(record_writer->targets->scan.records.count)) {
		ret = write_scan(record_writer, record->time, err);
		if (ret)
			return ret;
	}
	if (event) {
		if (!count_event(record_writer, record))
			return fail_memory(err);
		ret = runtimes_event(record_writer->runtimes, record, arena, err);
		return ret ?: assets_event(record_writer->assets, record, err) ?: 1;
	}

	ret = warn_of_setuid_exec(record_writer, record, err);
	if (ret)
		return ret;
	exec = record->type == RECORD_THREAD && record->thread.change == THREAD_EXEC;
	if (likely(!record_writer->before_exec) || !exec)
		return assets_side_band(record_writer->assets, record, err);

	/* The command's life begins here, on a CPU that it took while it was still our stub. */
	record_writer->before_exec = false;
	watchdog_set_current(record_writer->watchdog, record->cpu, record->pid, record->tid);
	switch_in = (struct record){
		.type = RECORD_SWITCH,
		.cpu = record->cpu,
		.time = record->time,
		.pid = ID_UNKNOWN,
		.tid = ID_UNKNOWN,
		.sched = { .next_pid = record->pid, .next_tid = record->tid },
	};
	ret = assets_side_band(record_writer->assets, record, err);
	*record = switch_in;
	return ret ?: record_writer->targets->capture->config.sched;
}

int record_writer_write(struct record_writer *record_writer, struct record_queue *queue,
			struct tracedec_error *err)
{
	struct record *records;
	size_t events = 0;
	int ret;

	if (!record_queue_sort(queue))
		return fail_memory(err);
	ret = runtimes_begin_drain(record_writer->runtimes, err);
	if (ret)
		return ret;
	records = queue->records.items;
	for (size_t i = 0; i < queue->records.count; i++) {
		ret = take_record(record_writer, &records[i], &queue->arena, err);
		if (ret < 0)
			return ret;
		if (ret && events++ != i)
			records[events - 1] = records[i];
	}
	ret = write_lost_exits(record_writer, queue->limit, err);
	ret = ret ?: runtimes_end_drain(record_writer->runtimes, err);
	if (!ret && events)
		ret = writer_put_events(record_writer->writer, records, events, err);
	record_queue_clear(queue);
	record_writer->written = queue->limit;
	return ret;
}

int record_writer_end_batch(struct record_writer *record_writer, bool wait,
			    struct tracedec_error *err)
{
	int ret = assets_ready(record_writer->assets, record_writer->writer, record_writer->written,
			       err);

	if (ret < 0 || (!ret && !wait && !writer_is_overfull(record_writer->writer)))
		return ret;
	ret = assets_flush(record_writer->assets, record_writer->writer, record_writer->written,
			   false, err);
	if (!ret)
		ret = writer_flush(record_writer->writer, record_writer->written, err);
	return ret ?: 1;
}

int record_writer_finish(struct record_writer *record_writer, struct tracedec_error *err)
{
	int ret = assets_flush(record_writer->assets, record_writer->writer, record_writer->written,
			       true, err);

	return ret ?: writer_finish(record_writer->writer, record_writer->written, err);
}
