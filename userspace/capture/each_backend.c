// SPDX-License-Identifier: GPL-2.0-only
/* The operations of a back end, done on that of each event of a capture. */
#include "base/clock.h"
#include "capture/capture.h"
#include "capture/events/probes.h"
#include "capture/privilege.h"

int capture_add_process(struct capture *capture, u32 pid, struct tracedec_error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < capture_nr_events(capture); i++) {
		struct backend *backend = capture_backend_at(capture, i);

		ret = backend->ops->add_process(backend, pid, err);
		if (ret && event_is_probe(capture_event_at(capture, i)))
			probe_explain(capture_event_at(capture, i), ret, err);
	}
	if (ret)
		return ret;
	ret = uprobe_inheritance_add_process(&capture->inheritance, pid, capture->config.on_exec);
	return ret ? privilege_explain(ret, "put a probe into a process", err) : 0;
}

int capture_set_list(const struct capture *capture, u32 pid, u32 id,
		     const struct tracecap_list_walk *walk)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < capture_nr_events(capture); i++)
		ret = capture->backend->ops->set_list(capture_backend_at(capture, i), pid, id,
						      walk);
	return ret;
}

int capture_start(struct capture *capture, struct tracedec_error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < capture_nr_events(capture); i++)
		ret = capture->backend->ops->start(capture_backend_at(capture, i), err);
	return ret;
}

/* It takes a while to stop a probe, so what the other events record meanwhile is past the end. */
u64 capture_stop(struct capture *capture)
{
	const struct backend_ops *ops = capture->backend->ops;
	u64 asked = clock_now();

	for (size_t i = 0; i < capture_nr_events(capture); i++)
		ops->stop(capture_backend_at(capture, i));
	perf_rings_stop(&capture->side_band);
	return capture->nr_extras || capture->config.probe ? asked : clock_now();
}

int capture_drain(struct capture *capture, struct record_queue *queue, struct tracedec_error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < capture_nr_events(capture); i++)
		ret = capture->backend->ops->drain(capture_backend_at(capture, i), queue, err);
	return ret;
}

void capture_release(struct capture *capture)
{
	for (size_t i = 0; i < capture_nr_events(capture); i++)
		capture->backend->ops->release(capture_backend_at(capture, i));
}

bool capture_is_inherited(const struct capture *capture)
{
	for (size_t i = 0; i < capture->nr_extras; i++) {
		if (probe_is_per_thread(&capture->extras[i].config))
			return true;
	}
	return probe_is_per_thread(&capture->config) ||
	       capture->backend->host_flags & HOST_PER_TASK;
}
