// SPDX-License-Identifier: GPL-2.0-only
/* The inventory of a trace, as text and as JSON. */
#include <time.h>
#include <tracedec/info.h>

#include "base/opts.h"
#include "base/time_of_day.h"
#include "session/inventory.h"
#include "output/report/summary.h"

static const char *const record_names[NR_RECORD_TYPES] = {
	[RECORD_SAMPLE] = "sample",
	[RECORD_SWITCH] = "switch",
	[RECORD_WAKE] = "wake",
	[RECORD_THREAD] = "thread",
	[RECORD_FORK] = "fork",
	[RECORD_EXIT] = "exit",
	[RECORD_MAP] = "map",
	[RECORD_CGROUP] = "cgroup",
	[RECORD_KERNEL_SYMBOL] = "kernel_symbol",
	[RECORD_FILE] = "file",
	[RECORD_JIT] = "jit",
	[RECORD_FUNCTION] = "function",
	[RECORD_KERNEL_CODE] = "kernel_code",
};

static const struct {
	const char *name;
	const char *unit;
} loss_names[NR_LOSS_CAUSES] = {
	[LOSS_SAMPLES] = { "samples", "samples lost" },
	[LOSS_SNAPSHOTS] = { "snapshots", "snapshots cut" },
	[LOSS_SCHED] = { "sched", "switches and wake-ups lost" },
	[LOSS_WAIT_STACKS] = { "wait-stacks", "wait stacks skipped" },
	[LOSS_SIDE_BAND] = { "side-band", "side-band records lost" },
	[LOSS_TARGETS] = { "targets", "processes not attached to" },
	[LOSS_THROTTLED] = { "throttled", "times throttled" },
	[LOSS_MULTIPLEXED] = { "multiplexed-ns", "ns off the PMU" },
	[LOSS_SILENT] = { "silent-ns", "ns busy without a sample" },
	[LOSS_SWITCH_INS] = { "switch-ins", "switch-ins not reported" },
	[LOSS_WITHHELD] = { "withheld", "samples withheld from BPF" },
	[LOSS_UNREAD_SAMPLES] = { "unread-samples", "samples that were not read in time" },
	[LOSS_UNREAD_SCHED] = { "unread-sched", "switches that were not read in time" },
};

static const char *const state_names[] = {
	[IMAGE_UNTRIED] = "unused",    [IMAGE_LOADED] = "found",    [IMAGE_MISSING] = "missing",
	[IMAGE_MISMATCH] = "mismatch", [IMAGE_DAMAGED] = "damaged",
};

static void json_host(struct json *json, const struct inventory *info)
{
	const struct host_record *host = &info->host;

	json_object(json, "host");
	json_string(json, "name", host->name);
	json_string(json, "arch", info->status->arch);
	json_string(json, "kernel_release", host->kernel_release);
	json_string(json, "kernel_build_id", host->kernel_build_id);
	json_u64(json, "cpus", host->nr_cpus);
	json_u64(json, "page_size", host->page_size);
	json_object_end(json);

	json_object(json, "capture");
	json_string(json, "backend", info->status->backend);
	json_string(json, "command", host->command);
	json_bool(json, "system_wide", host->flags & HOST_SYSTEM_WIDE);
	json_bool(json, "user_only", host->flags & HOST_USER_ONLY);
	json_u64(json, "stack_limit", host->stack_limit);
	json_u64(json, "chain_limit", host->chain_limit);
	json_u64(json, "realtime_ns", info->status->realtime_ns);
	json_string(json, "started",
		    info->status->realtime_ns ?
			    time_of_day_format_date(info->status->realtime_ns).text :
			    NULL);
	json_object_end(json);
}

static void json_counts(struct json *json, const struct inventory *info)
{
	const struct tracedec_status *status = info->status;

	json_array(json, "events");
	for (size_t i = 0; i < status->nr_counters; i++) {
		struct counter_record settings = inventory_counter(info, status->counters[i]->name);

		json_object(json, NULL);
		json_string(json, "name", status->counters[i]->name);
		json_u64(json, "samples", status->counters[i]->samples);
		json_u64(json, "frequency", settings.frequency);
		json_u64(json, "period", settings.frequency ? 0 : settings.period);
		json_object_end(json);
	}
	json_array_end(json);

	json_object(json, "samples");
	json_u64(json, "total", status->samples);
	json_u64(json, "lost", status->lost);
	json_u64(json, "idle", status->idle);
	json_u64(json, "selected", info->profile->samples);
	json_object_end(json);
	json_u64(json, "processes", info->processes);
	json_u64(json, "threads", info->threads);

	json_object(json, "records");
	for (size_t type = 0; type < ARRAY_SIZE(record_names); type++) {
		if (record_names[type])
			json_u64(json, record_names[type], info->records[type]);
	}
	json_object_end(json);
}

static void json_lists(struct json *json, const struct inventory *info)
{
	json_array(json, "losses");
	array_for_each(loss, &info->losses) {
		json_object(json, NULL);
		json_string(json, "cause", loss_names[loss->cause].name);
		json_s64(json, "cpu", (s32)loss->cpu);
		json_u64(json, "count", loss->count);
		json_object_end(json);
	}
	json_array_end(json);

	json_array(json, "binaries");
	array_for_each(binary, &info->binaries) {
		json_object(json, NULL);
		json_string(json, "path", binary->path);
		json_string(json, "build_id", binary->build_id);
		json_string(json, "state", state_names[binary->state]);
		json_u64(json, "copied_bytes", binary->copied);
		json_object_end(json);
	}
	json_array_end(json);

	summary_json_health(json, info->status->health, info->status->nr_health);
}

static void write_json(FILE *out, const struct inventory *info,
		       const struct tracedec_info_opts *opts)
{
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_u64(&json, "version", 1);
	json_string(&json, "file", opts->name);
	json_u64(&json, "bytes", opts->bytes);
	json_string(&json, "format", info->status->format);
	json_host(&json, info);
	json_u64(&json, "start_ns", info->status->start_ns);
	json_u64(&json, "end_ns", info->status->end_ns);
	json_counts(&json, info);
	json_lists(&json, info);
	json_object_end(&json);
	json_newline(&json);
}

static void begin_line(FILE *out, const char *topic)
{
	fprintf(out, "%-9s ", topic);
}

static void print_line(FILE *out, const char *topic, const char *text)
{
	if (!text || !*text)
		return;
	begin_line(out, topic);
	text_print(out, text);
	putc('\n', out);
}

/* Times of day are local everywhere else, so this gives both. */
static void print_start(FILE *out, u64 realtime)
{
	time_t seconds = realtime / NSEC_PER_SEC;
	char date[64];
	struct tm tm;

	if (!seconds || !gmtime_r(&seconds, &tm) || !strftime(date, sizeof(date), "%F %T UTC", &tm))
		return;
	begin_line(out, "Started");
	fputs(date, out);
	if (localtime_r(&seconds, &tm) && tm.tm_gmtoff &&
	    strftime(date, sizeof(date), "%F %T %Z", &tm))
		fprintf(out, ", which is %s", date);
	putc('\n', out);
}

static void print_origin(FILE *out, const struct inventory *info,
			 const struct tracedec_info_opts *opts)
{
	const struct tracedec_status *status = info->status;
	const struct host_record *host = &info->host;

	print_line(out, "File", opts->name);
	begin_line(out, "Format");
	fputs(status->format, out);
	if (opts->bytes)
		fprintf(out, ", %s bytes", text_count(opts->bytes).text);
	if (opts->bytes && info->records[RECORD_SAMPLE])
		fprintf(out, " (%s a sample)",
			text_count(opts->bytes / info->records[RECORD_SAMPLE]).text);
	putc('\n', out);
	print_line(out, "Host", host->name);
	if (*status->arch && host->nr_cpus) {
		begin_line(out, "Machine");
		fprintf(out, "%s, %u CPU%s\n", status->arch, host->nr_cpus,
			host->nr_cpus > 1 ? "s" : "");
	}
	print_line(out, "Kernel", host->kernel_release);
	print_line(out, "Command", host->command);
	if (*status->backend) {
		begin_line(out, "Capture");
		text_print(out, status->backend);
		fprintf(out, "%s%s%s, snapshots of up to %s bytes\n",
			host->flags & HOST_SYSTEM_WIDE ? ", whole system" : "",
			host->flags & HOST_USER_ONLY ? ", user mode only" : "",
			host->flags & HOST_SELECTED_SAMPLES ? ", some CPUs or stacks only" : "",
			text_count(host->stack_limit).text);
	}
	print_start(out, status->realtime_ns);
	print_line(out, "Length",
		   text_duration(status->end_ns - min(status->start_ns, status->end_ns)).text);
}

static void print_counts(FILE *out, const struct inventory *info)
{
	const struct tracedec_status *status = info->status;
	const char *separator = "";

	for (size_t i = 0; i < status->nr_counters; i++) {
		struct counter_record settings = inventory_counter(info, status->counters[i]->name);

		begin_line(out, "Event");
		text_print(out, status->counters[i]->name);
		if (settings.frequency)
			fprintf(out, " at %s Hz", text_count(settings.frequency).text);
		else if (settings.period)
			fprintf(out, " every %s", text_count(settings.period).text);
		fprintf(out, ": %s samples\n", text_count(status->counters[i]->samples).text);
	}
	begin_line(out, "Samples");
	fprintf(out, "%s, %s lost", text_count(status->samples).text,
		text_count(status->lost).text);
	if (status->idle)
		fprintf(out, "; %s more on idle CPUs", text_count(status->idle).text);
	if (info->profile->samples != status->samples)
		fprintf(out, "; %s selected", text_count(info->profile->samples).text);
	putc('\n', out);
	begin_line(out, "Threads");
	fprintf(out, "%s in %s process%s\n", text_count(info->threads).text,
		text_count(info->processes).text, info->processes == 1 ? "" : "es");
	begin_line(out, "Records");
	for (size_t type = 0; type < ARRAY_SIZE(record_names); type++) {
		if (!record_names[type] || !info->records[type])
			continue;
		fprintf(out, "%s%s %s", separator, record_names[type],
			text_count(info->records[type]).text);
		separator = ", ";
	}
	fputs(*separator ? "\n" : "none\n", out);
}

static void print_losses(FILE *out, const struct inventory *info)
{
	array_for_each(loss, &info->losses) {
		begin_line(out, "Loss");
		fprintf(out, "%s %s", text_count(loss->count).text, loss_names[loss->cause].unit);
		if (loss->cpu != ID_UNKNOWN)
			fprintf(out, " on CPU %u", loss->cpu);
		putc('\n', out);
	}
	for (size_t i = 0; i < info->status->nr_health; i++) {
		begin_line(out, "Warning");
		summary_print_health(out, info->status->health[i]);
	}
}

static void print_binaries(FILE *out, const struct inventory *info)
{
	size_t unused = 0;

	if (info->binaries.count)
		fprintf(out, "\n%-9s %-40s  %s\n", "Binary", "Build ID", "Path");
	array_for_each(binary, &info->binaries) {
		bool held = binary->state == IMAGE_LOADED && binary->copied;

		if (binary->state == IMAGE_UNTRIED) {
			unused++;
			continue;
		}
		fprintf(out, "%-9s %-40s  ", held ? "in trace" : state_names[binary->state],
			*binary->build_id ? binary->build_id : "none");
		text_print(out, binary->path);
		putc('\n', out);
	}
	if (unused)
		fprintf(out, "(%s more that no sample needs)\n", text_count(unused).text);
}

int tracedec_info(struct tracedec_session *session, const struct tracedec_info_opts *user_opts,
		  FILE *out, struct tracedec_error *err)
{
	struct tracedec_info_opts opts;
	struct inventory info = {};
	int ret = opts_copy(&opts, user_opts, err) ?: inventory_read(&info, session, err);

	if (!ret && opts.flags & TRACEDEC_INFO_JSON) {
		write_json(out, &info, &opts);
	} else if (!ret) {
		print_origin(out, &info, &opts);
		print_counts(out, &info);
		print_losses(out, &info);
		print_binaries(out, &info);
	}
	inventory_free(&info);
	return ret ?: text_flush(out, err);
}
