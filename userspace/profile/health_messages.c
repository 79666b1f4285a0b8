// SPDX-License-Identifier: GPL-2.0-only
/* The health messages. Each gives the size of the problem, its likely cause and the remedy. */
#include <inttypes.h>

#include "image/image.h"
#include "profile/health.h"
#include "runtime/runtime.h"

#define MAX_LISTED 4

/* Less running time than this may lack samples by chance. */
#define MIN_SHORTFALL_NS (300 * NSEC_PER_MSEC)
#define MIN_SHORTFALL_INTERVALS 50

/* The rate is not reached if so many samples come late, and one in so many. */
#define MIN_LATE_SAMPLES 200
#define LATE_SAMPLES_ONE_IN 10

/* An error in the running time of all threads that is worth no warning. */
#define NEGLIGIBLE_NS (10 * NSEC_PER_MSEC)

struct health_formatter {
	struct health *health;
	const struct health_context *context;
	struct buffer text;
	bool failed;
};

#define append(formatter, ...) buffer_printf(&(formatter)->text, __VA_ARGS__)

/* Where and when something happened. */
struct extent {
	u64 cpus[MAX_CPUS / 64];
	u64 start;
	u64 end;
	u64 amount;
};

static double seconds(u64 ns)
{
	return (double)ns / NSEC_PER_SEC;
}

static void extent_add(struct extent *extent, s32 cpu, u64 start, u64 end, u64 amount)
{
	if (cpu >= 0)
		extent->cpus[cpu / 64] |= BIT(cpu % 64);
	extent->start = extent->amount ? min(extent->start, start) : start;
	extent->end = max(extent->end, end);
	extent->amount += amount;
}

static bool has_cpu(const struct extent *extent, int cpu)
{
	return cpu >= 0 && cpu < MAX_CPUS && extent->cpus[cpu / 64] & BIT(cpu % 64);
}

/* " on CPUs 0-3,7 from 1.20 s to 1.75 s" */
static void append_extent(struct health_formatter *formatter, const struct extent *extent)
{
	u64 origin = formatter->context->start;
	int count = 0, listed = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		count += has_cpu(extent, cpu);
	for (int cpu = 0; listed < count; cpu++) {
		if (!has_cpu(extent, cpu))
			continue;
		if (!has_cpu(extent, cpu - 1))
			append(formatter, "%s%d",
			       listed	 ? "," :
			       count > 1 ? " on CPUs " :
					   " on CPU ",
			       cpu);
		else if (!has_cpu(extent, cpu + 1))
			append(formatter, "-%d", cpu);
		listed++;
	}
	if (extent->end > origin && extent->end - extent->start < 10 * NSEC_PER_MSEC)
		append(formatter, " at %.2f s", seconds(extent->end - origin));
	else if (extent->end > origin)
		append(formatter, " from %.2f s to %.2f s",
		       seconds(max(extent->start, origin) - origin), seconds(extent->end - origin));
}

/* Ends the current message, and adds it to the entries with @code. */
static void end_message(struct health_formatter *formatter, const char *code)
{
	struct health *health = formatter->health;
	struct tracedec_health *entry = arena_alloc(&health->entry_text, sizeof(*entry));

	if (entry) {
		entry->code = code;
		entry->message =
			arena_copy(&health->entry_text, formatter->text.data, formatter->text.size);
	}
	if (formatter->text.failed || !entry || !entry->message ||
	    !array_push(&health->entries, entry))
		formatter->failed = true;
	buffer_clear(&formatter->text);
}

static u64 shortfall(const struct cpu_coverage *cpu)
{
	return cpu->totals.running_ns - min(cpu->totals.running_ns, cpu->totals.sampled_ns);
}

/* A missing switch-in makes running time count as waiting until the thread's next sample. */
static bool switch_ins_matter(const struct health_formatter *formatter)
{
	const struct coverage *coverage = formatter->context->coverage;
	u64 running = 0;

	array_for_each(cpu, &coverage->cpus)
		running += cpu->totals.running_ns;
	return !coverage->interval_ns ||
	       formatter->health->totals[LOSS_SWITCH_INS] >
		       max(running / 100, NEGLIGIBLE_NS) / coverage->interval_ns;
}

/* The kernel throttles cpu-clock on a tickless idle CPU, which costs no target a sample. */
static bool loss_matters(const struct health_formatter *formatter, const struct loss *loss)
{
	const struct coverage *coverage = formatter->context->coverage;
	const struct cpu_coverage *cpu;

	if (loss->cause == LOSS_SWITCH_INS)
		return switch_ins_matter(formatter);
	if (loss->cause != LOSS_THROTTLED || !formatter->context->switches ||
	    !coverage->interval_ns || loss->cpu < 0)
		return true;
	if ((size_t)loss->cpu >= coverage->cpus.count)
		return false;
	cpu = &coverage->cpus.items[loss->cpu];
	return shortfall(cpu) > cpu->totals.running_ns / 20 &&
	       shortfall(cpu) > MIN_SHORTFALL_INTERVALS * coverage->interval_ns &&
	       shortfall(cpu) > MIN_SHORTFALL_NS / 3;
}

static const struct {
	const char *code;
	const char *what;
	const char *advice;
	bool in_ns;
} loss_messages[NR_LOSS_CAUSES] = {
	[LOSS_SAMPLES] = { "samples-lost", "samples were lost",
			   "they came faster than they were read or stored; give the rings more room with -m, or lower -F" },
	[LOSS_SNAPSHOTS] = { "stacks-cut", "samples were stored without their stack snapshot",
			     "a ring was nearly full; give it more room with -m, or lower -F or --stack-size" },
	[LOSS_SCHED] = { "samples-lost", "context switches and wake-ups were lost",
			 "a ring was full, so thread times there are approximate; give it more room with -m" },
	[LOSS_WAIT_STACKS] = { "wait-stacks-skipped", "waits have no stack",
			       "threads switched faster than the budget for stacks allows; their time is under [no stack]; raise --wait-stacks, or if it is \"all\", give the rings more room with -m" },
	[LOSS_SIDE_BAND] = { "samples-lost", "records of processes and mappings were lost",
			     "a ring was full, so some code may be unnamed; give it more room with -m" },
	[LOSS_TARGETS] = { "samples-missing", "processes could not be attached to",
			   "most likely they belong to another user, or have privileges that the recorder lacks; record as root" },
	[LOSS_THROTTLED] = { "throttled", "times the kernel throttled sampling",
			     "the rate was over kernel.perf_event_max_sample_rate, which the kernel lowers when interrupts are slow; lower -F or raise that limit" },
	[LOSS_MULTIPLEXED] = { "samples-missing", "of CPU time passed with the counter off the PMU",
			       "it was multiplexed with other events, or pinned ones held every counter; stop the other users or record with -e cpu-clock",
			       true },
	[LOSS_SILENT] = { "samples-missing", "of busy CPU time passed without a sample",
			  "the event had stopped, as when another driver or a hypervisor takes the PMU; run \"tracedec doctor\", or record with -e cpu-clock",
			  true },
	[LOSS_SWITCH_INS] = { "switches-missing", "switches to a thread went unreported",
			      "the kernel skipped its tracepoint, so each thread counts as waiting until its next sample or switch; samples are not affected, and --backend perf takes switches from another source" },
	[LOSS_WITHHELD] = { "samples-lost", "samples were withheld by the kernel",
			    "it runs no BPF program while another runs or a system call uses a BPF map, so the time in those is missing; record with --backend kmod or --backend perf" },
	[LOSS_UNREAD_SAMPLES] = { "samples-lost", "samples were lost",
				  "the reader of the live session fell behind, so they were dropped from its queue; read more often, or lower -F" },
	[LOSS_UNREAD_SCHED] = { "samples-lost", "context switches and wake-ups were lost",
				"the reader of the live session fell behind, so they were dropped from its queue and thread times there are approximate; read more often" },
};

static bool is_of_probe(const struct loss *loss)
{
	return loss->counter && loss->counter->flags & TRACEDEC_COUNTER_PROBE;
}

static const char *advice_for(const struct loss *loss)
{
	if (is_of_probe(loss) && loss->cause == LOSS_SAMPLES)
		return "the probe fired faster than it could be stored, so its totals are too low; give the rings more room with -m, or take one hit in N with -c";
	if (is_of_probe(loss) && loss->cause == LOSS_SNAPSHOTS)
		return "the probe fired faster than its stacks could be stored; the totals include these hits, but not their callers; give the rings more room with -m, or take one hit in N with -c";
	return loss_messages[loss->cause].advice;
}

/* Formats the losses that have the cause and the counter of @first. */
static void format_losses_like(struct health_formatter *formatter, const struct loss *first)
{
	enum loss_cause cause = first->cause;
	struct extent extent = {};

	array_for_each(loss, &formatter->health->losses) {
		if (loss->cause == cause && loss->counter == first->counter &&
		    loss_matters(formatter, loss))
			extent_add(&extent, loss->cpu, loss->start, loss->end, loss->count);
	}
	if (!extent.amount)
		return;
	if (first->counter && formatter->context->several_events)
		append(formatter, "%s: ", first->counter->name);
	if (loss_messages[cause].in_ns)
		append(formatter, "%.2f s %s", seconds(extent.amount), loss_messages[cause].what);
	else
		append(formatter, "%" PRIu64 " %s", extent.amount, loss_messages[cause].what);
	append_extent(formatter, &extent);
	append(formatter, ": %s", advice_for(first));
	end_message(formatter, loss_messages[cause].code);
}

static void format_losses(struct health_formatter *formatter, enum loss_cause cause)
{
	array_for_each(loss, &formatter->health->losses) {
		const struct loss *first = formatter->health->losses.items;

		if (loss->cause != cause)
			continue;
		while (first->cause != cause || first->counter != loss->counter)
			first++;
		if (first == loss)
			format_losses_like(formatter, first);
	}
}

/* Returns whether a reported loss explains missing samples on @cpu between @start and @end. */
static bool is_explained(const struct health_formatter *formatter, s32 cpu, u64 start, u64 end)
{
	const struct health *whole = formatter->context->whole ?: formatter->health;

	array_for_each(loss, &whole->losses) {
		if ((loss->cause == LOSS_SAMPLES || loss->cause == LOSS_SCHED ||
		     loss->cause == LOSS_UNREAD_SAMPLES || loss->cause == LOSS_UNREAD_SCHED ||
		     loss->cause == LOSS_WITHHELD || loss->cause == LOSS_THROTTLED ||
		     loss->cause == LOSS_MULTIPLEXED) &&
		    !is_of_probe(loss) && (loss->cpu == cpu || loss->cpu < 0) &&
		    loss->start <= end && loss->end >= start)
			return true;
	}
	return false;
}

static void append_why_missing(struct health_formatter *formatter)
{
	if (formatter->context->user_only)
		append(formatter,
		       ": time in the kernel was not sampled; record as root, and without :u");
	else if (formatter->context->host_flags & HOST_PER_TASK)
		append(formatter,
		       ": counters that belong to tasks miss those that end within one period; record with the bpf or kmod back end");
	else if (formatter->context->coverage->by_timer)
		append(formatter,
		       ": the event had been stopped, or a hypervisor held the CPU up; run \"tracedec doctor\", and look at the steal time");
	else
		append(formatter,
		       ": the event had stopped, as when another driver or a hypervisor takes the PMU; run \"tracedec doctor\", or record with -e cpu-clock");
	append(formatter,
	       ". The CPU times of threads and processes come from the scheduler, and are whole");
}

static void add_unsampled_run(struct health_formatter *formatter, const struct unsampled_run *run,
			      struct extent *extent, struct longest_runner *longest)
{
	if (!coverage_is_too_long(formatter->context->coverage, run) ||
	    is_explained(formatter, run->cpu, run->start, run->end))
		return;
	extent_add(extent, run->cpu, run->start, run->end, run->running_ns);
	if (run->longest.ns > longest->ns)
		*longest = run->longest;
}

static bool format_unsampled_runs(struct health_formatter *formatter)
{
	const struct coverage *coverage = formatter->context->coverage;
	struct longest_runner longest = {};
	struct extent extent = {};

	array_for_each(run, &coverage->runs)
		add_unsampled_run(formatter, run, &extent, &longest);
	array_for_each(cpu, &coverage->cpus)
		add_unsampled_run(formatter, &cpu->open, &extent, &longest);
	if (!extent.amount)
		return false;
	append(formatter, "about %" PRIu64 " samples are missing",
	       extent.amount / coverage->interval_ns);
	append_extent(formatter, &extent);
	append(formatter, ", where %s (%d) and any other targets ran for %.2f s without one",
	       longest.name, longest.tid, seconds(extent.amount));
	append_why_missing(formatter);
	end_message(formatter, "samples-missing");
	return true;
}

/* Samples may also be too few throughout the trace, without any long unsampled run. */
static bool format_undersampling(struct health_formatter *formatter)
{
	const struct coverage *coverage = formatter->context->coverage;
	struct extent extent = {};
	u64 running = 0;

	/* A timer skips the periods for which a virtual CPU was held up, which is no fault. */
	if (coverage->by_timer && !formatter->context->user_only &&
	    !(formatter->context->host_flags & HOST_PER_TASK))
		return false;
	array_for_each(cpu, &coverage->cpus) {
		if (!coverage->interval_ns || shortfall(cpu) < MIN_SHORTFALL_NS ||
		    shortfall(cpu) < cpu->totals.running_ns / 2 ||
		    shortfall(cpu) / MIN_SHORTFALL_INTERVALS < coverage->interval_ns ||
		    is_explained(formatter, cpu->open.cpu, coverage->totals_from, UINT64_MAX))
			continue;
		extent_add(&extent, cpu->open.cpu, coverage->totals_from, cpu->counted,
			   shortfall(cpu));
		running += cpu->totals.running_ns;
	}
	if (!extent.amount)
		return false;
	append(formatter, "about %" PRIu64 " samples are missing",
	       extent.amount / coverage->interval_ns);
	append_extent(formatter, &extent);
	append(formatter, ", where samples cover only %.2f s of the %.2f s that targets ran",
	       seconds(running - extent.amount), seconds(running));
	append_why_missing(formatter);
	end_message(formatter, "samples-missing");
	return true;
}

/*
 * A timer skips the periods that pass before its interrupt is served. A virtual CPU that is held up
 * makes a few samples very late; a rate that is too high makes many of them late.
 */
static bool format_rate_not_reached(struct health_formatter *formatter)
{
	const struct coverage *coverage = formatter->context->coverage;
	u64 samples = 0, late = 0, ns = 0;

	if (!coverage->by_timer || formatter->context->user_only)
		return false;
	array_for_each(cpu, &coverage->cpus) {
		if (is_explained(formatter, cpu->open.cpu, coverage->totals_from, UINT64_MAX))
			continue;
		samples += cpu->totals.intervals;
		late += cpu->totals.late_intervals;
		ns += cpu->totals.intervals_ns;
	}
	if (late < MIN_LATE_SAMPLES || late < samples / LATE_SAMPLES_ONE_IN)
		return false;
	append(formatter,
	       "samples came at %.0f Hz, not at the %.0f Hz that was asked for: the machine cannot serve the timer that often, so about %" PRIu64
	       " are missing and CPU times from samples are too low; lower -F, or raise -c",
	       (double)samples / seconds(ns), 1 / seconds(coverage->interval_ns),
	       ns / coverage->interval_ns - min(ns / coverage->interval_ns, samples));
	end_message(formatter, "samples-missing");
	return true;
}

static void format_missing_samples(struct health_formatter *formatter)
{
	const struct health_context *context = formatter->context;

	if (context->coverage->is_partial) {
		format_losses(formatter, LOSS_SILENT);
		return;
	}
	if (format_unsampled_runs(formatter) || format_rate_not_reached(formatter))
		return;
	/*
	 * The watchdog's loss is reported only if no unsampled run shows it, as without switches.
	 */
	format_losses(formatter, LOSS_SILENT);
	if (format_undersampling(formatter) || !context->imported || context->samples ||
	    !context->switches)
		return;
	append(formatter, "the trace has %" PRIu64 " context switches but no samples",
	       context->switches);
	append_why_missing(formatter);
	end_message(formatter, "samples-missing");
}

static int by_stacks(const void *a, const void *b)
{
	const struct missing_file *left = a, *right = b;

	return compare(right->stacks, left->stacks) ?: strcmp(left->path, right->path);
}

static void format_missing_files(struct health_formatter *formatter, enum image_state state,
				 const char *code, const char *advice)
{
	size_t files = 0;
	u64 stacks = 0;

	array_for_each(file, &formatter->health->files)
		stacks += file->state == state ? file->stacks : 0;
	if (!stacks)
		return;
	append(formatter, "%" PRIu64 " stacks %s in", stacks,
	       state >= IMAGE_DEBUG_MISSING ? "may lack source lines or inlined functions" :
					      "have offsets for names, and may be short,");
	array_for_each(file, &formatter->health->files) {
		if (file->state == state && files++ < MAX_LISTED)
			append(formatter, "%s %s", files > 1 ? "," : "", file->path);
	}
	if (files > MAX_LISTED)
		append(formatter, " and %zu more files", files - MAX_LISTED);
	append(formatter, ": %s", advice);
	end_message(formatter, code);
}

/* "412 of 2000 samples (20%) WHAT, most of them in java (Java)" */
static void append_flawed(struct health_formatter *formatter, enum stack_flaw flaw,
			  const struct flawed_program *worst, const char *what)
{
	const struct stack_quality *stacks = &formatter->health->stacks;
	u64 flawed = stacks->flawed[flaw];

	append(formatter, "%" PRIu64 " of %" PRIu64 " samples (%" PRIu64 "%%) %s", flawed,
	       stacks->samples, flawed * 100 / stacks->samples, what);
	if (worst->samples[flaw] < flawed)
		append(formatter, ", %" PRIu64 " of them", worst->samples[flaw]);
	append(formatter, " in %s", worst->name);
	if (worst->runtime)
		append(formatter, " (%s)", worst->runtime->name);
}

static const char *jit_hint(const struct flawed_program *program)
{
	return program->runtime && program->runtime->jit_hint ? program->runtime->jit_hint :
								UNKNOWN_RUNTIME_HINT;
}

static void format_gaps(struct health_formatter *formatter)
{
	const struct flawed_program *worst =
		stack_quality_worst(&formatter->health->stacks, FLAW_GAP);

	if (!worst)
		return;
	append_flawed(formatter, FLAW_GAP, worst, "have a " GAP_NAME " in their stack");
	if (worst->gaps_at_jit > worst->samples[FLAW_GAP] / 2)
		append(formatter, ": the callers of its JIT code could not be proved; %s",
		       worst->runtime && worst->runtime->gap_hint ? worst->runtime->gap_hint :
								    UNKNOWN_RUNTIME_GAP_HINT);
	else
		append(formatter,
		       ": a caller could not be proved; build with unwind tables and record with snapshots. \"tracedec validate\" names the functions");
	end_message(formatter, "stack-gaps");
}

static void format_unnamed_jit(struct health_formatter *formatter)
{
	const struct flawed_program *worst =
		stack_quality_worst(&formatter->health->stacks, FLAW_UNNAMED_JIT);

	if (!worst)
		return;
	append_flawed(formatter, FLAW_UNNAMED_JIT, worst,
		      "are in or below JIT code that has no names");
	append(formatter, ": %s", jit_hint(worst));
	end_message(formatter, "jit-unnamed");
}

static int by_text(const void *a, const void *b)
{
	const struct health_note *left = a, *right = b;

	return strcmp(left->code, right->code) ?: strverscmp(left->message, right->message);
}

int health_format(struct health *health, const struct health_context *context)
{
	struct health_formatter formatter = { .health = health, .context = context };

	health->entries.count = 0;
	arena_free(&health->entry_text);
	array_sort(&health->notes, by_text);
	array_sort(&health->files, by_stacks);

	format_missing_samples(&formatter);
	array_for_each(note, &health->notes) {
		append(&formatter, "%s", note->message);
		if (health->notes_left_out && note == &health->notes.items[health->notes.count - 1])
			append(&formatter, " (%" PRIu64 " more notes are left out)",
			       health->notes_left_out);
		end_message(&formatter, note->code);
	}
	for (int cause = 0; cause < NR_LOSS_CAUSES; cause++) {
		if (cause != LOSS_SILENT)
			format_losses(&formatter, cause);
	}
	format_missing_files(
		&formatter, IMAGE_MISMATCH, "binary-mismatch",
		"the file there now is another build than the one that ran; put the original under a --sysroot");
	format_missing_files(
		&formatter, IMAGE_MISSING, "binary-missing",
		"no such file is at hand; decode on the machine that recorded, or give a --sysroot");
	format_missing_files(&formatter, IMAGE_DAMAGED, "binary-missing",
			     "the file cannot be read as ELF; put a sound copy under a --sysroot");
	format_missing_files(
		&formatter, IMAGE_DEBUG_MISSING, "debug-info-missing",
		"the debug information refers to a .dwo, .dwp or dwz file that is not at hand; put it beside the binary");
	format_missing_files(
		&formatter, IMAGE_DEBUG_DAMAGED, "debug-info-unreadable",
		"the debug information is damaged, or in a form that this version does not know");
	format_gaps(&formatter);
	format_unnamed_jit(&formatter);
	buffer_free(&formatter.text);
	return formatter.failed ? -ENOMEM : 0;
}
