// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/backend/bpf_probe.h"
#include "capture/events/perf_event_open.h"
#include "capture/targets/proc.h"

#include "../bpf/shared.h"

_Static_assert(MAX_PROBE_SITES <= MAX_VALUE_SITES, "the programs know every site");

static struct value_site value_site_of(const struct probe_site *site)
{
	return (struct value_site){
		.number = site->value.number,
		.page_offset = site->offset % MIN_PAGE_SIZE,
		.reg = site->value.kind == OPERAND_CONSTANT ? NO_VALUE_REG : site->value.reg,
		.in_memory = site->value.kind == OPERAND_MEMORY,
	};
}

int bpf_probe_settings(const struct counter_spec *spec, struct probe_settings *settings,
		       struct tracedec_error *err)
{
	const struct probe_spec *probe = &spec->probe;

	*settings = (struct probe_settings){
		.period = spec->attr.sample_period,
		.interval = spec->attr.freq ? NSEC_PER_SEC / spec->attr.sample_freq : 0,
		.counter = spec->id,
		.excluded_pid = getpid(),
		.stack_flags = probe->kind == PROBE_TRACEPOINT || probe->kind == PROBE_SOFTWARE ?
				       TRACECAP_STACK_TRACEPOINT :
			       probe->link_register ? TRACECAP_STACK_LINK_REGISTER :
						      0,
		.syscall = probe->kind == PROBE_SYSCALL,
		.value_offset = probe->value_offset,
		.value_size = probe->value_size,
		.value_signed = probe->value_signed,
		.nr_sites = probe->value_size ? probe->nr_sites : 0,
	};
	for (unsigned int i = 0; i < settings->nr_sites; i++) {
		const struct value_site *site = &settings->sites[i];

		settings->sites[i] = value_site_of(&probe->sites[i]);
		for (const struct value_site *other = settings->sites; other < site; other++) {
			if (other->page_offset == site->page_offset &&
			    memcmp(other, site, sizeof(*site)))
				return fail(
					err, -EOPNOTSUPP,
					"the bpf back end cannot tell two sites of %s apart, and so cannot take its value; use --backend kmod or --backend perf",
					spec->name);
		}
	}
	return 0;
}

bool bpf_probe_is_per_cpu(const struct capture_config *config)
{
	return config->probe->attr.type != PERF_TYPE_TRACEPOINT && !probe_is_per_thread(config);
}

static int open_event(struct bpf_probe *probe, int tid, int cpu, bool inherit, bool with_program)
{
	struct perf_event_attr attr = probe->config->probe->attr;
	int fd;

	attr.freq = 0;
	attr.sample_period = 1;
	attr.disabled = attr.type == PERF_TYPE_TRACEPOINT;
	attr.inherit = inherit;
	if (!array_reserve(&probe->fds, probe->fds.count + 1))
		return -ENOMEM;
	fd = perf_event_open_retrying(attr, tid, cpu, 0);
	if (fd < 0)
		return fd;
	probe->fds.items[probe->fds.count++] = fd;
	return with_program && ioctl(fd, PERF_EVENT_IOC_SET_BPF, probe->program) ? -errno : 0;
}

int bpf_probe_attach(struct bpf_probe *probe)
{
	return probe_is_per_thread(probe->config) ?
		       0 :
		       open_event(probe, -1, sched_getcpu(), false, true);
}

static int add_thread(struct bpf_probe *probe, u32 tid)
{
	bool breakpoint = probe->config->probe->probe.kind == PROBE_BREAKPOINT;
	/* Not on an inherited event: when a copy of that ends, some kernels detach the program. */
	int ret = breakpoint || probe->fds.count ? 0 : open_event(probe, tid, -1, false, true);

	return ret ?: open_event(probe, tid, -1, true, breakpoint);
}

int bpf_probe_add_process(struct bpf_probe *probe, u32 pid)
{
	struct id_list tids = {};
	int ret = proc_list_threads(pid, probe->config->on_exec, &tids);

	for (size_t i = 0; !ret && i < tids.count; i++) {
		ret = add_thread(probe, tids.items[i]);
		ret = ret == -ESRCH ? 0 : ret;
	}
	array_free(&tids);
	return ret;
}

void bpf_probe_close(struct bpf_probe *probe)
{
	array_for_each(fd, &probe->fds)
		close(*fd);
	array_free(&probe->fds);
}
