// SPDX-License-Identifier: GPL-2.0-only
/* Health in words. Each message gives the size, the likely cause and the remedy. */
#include <inttypes.h>

#include "image/image.h"
#include "profile/health.h"

#define MAX_LISTED 4

/* Less running than this without samples may be chance. */
#define MIN_SHORTFALL_NS (300 * NSEC_PER_MSEC)
#define MIN_SHORTFALL_INTERVALS 50

/* An error in the running time of all threads that is worth no warning. */
#define NEGLIGIBLE_NS (10 * NSEC_PER_MSEC)

struct wording {
	struct health *health;
	const struct health_context *context;
	struct buffer text;
	bool failed;
};

#define say(wording, ...) buffer_printf(&(wording)->text, __VA_ARGS__)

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
static void say_extent(struct wording *wording, const struct extent *extent)
{
	u64 origin = wording->context->start;
	int count = 0, said = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		count += has_cpu(extent, cpu);
	for (int cpu = 0; said < count; cpu++) {
		if (!has_cpu(extent, cpu))
			continue;
		if (!has_cpu(extent, cpu - 1))
			say(wording, "%s%d",
			    said      ? "," :
			    count > 1 ? " on CPUs " :
					" on CPU ",
			    cpu);
		else if (!has_cpu(extent, cpu + 1))
			say(wording, "-%d", cpu);
		said++;
	}
	if (extent->end > origin && extent->end - extent->start < 10 * NSEC_PER_MSEC)
		say(wording, " at %.2f s", seconds(extent->end - origin));
	else if (extent->end > origin)
		say(wording, " from %.2f s to %.2f s", seconds(max(extent->start, origin) - origin),
		    seconds(extent->end - origin));
}

/* Ends the message that has been said, and files it under @code. */
static void file_under(struct wording *wording, const char *code)
{
	struct health *health = wording->health;
	struct tracedec_health *entry = arena_alloc(&health->entry_text, sizeof(*entry));

	if (entry) {
		entry->code = code;
		entry->message =
			arena_copy(&health->entry_text, wording->text.data, wording->text.size);
	}
	if (wording->text.failed || !entry || !entry->message ||
	    !array_push(&health->entries, entry))
		wording->failed = true;
	buffer_clear(&wording->text);
}

static u64 shortfall(const struct cpu_coverage *cpu)
{
	return cpu->running_ns - min(cpu->running_ns, cpu->sampled_ns);
}

/* Each makes running time count as waiting until the thread's next sample. */
static bool switch_ins_matter(const struct wording *wording)
{
	const struct coverage *coverage = wording->context->coverage;
	u64 running = 0;

	array_for_each(cpu, &coverage->cpus)
		running += cpu->running_ns;
	return !coverage->interval_ns ||
	       wording->health->totals[LOSS_SWITCH_INS] >
		       max(running / 100, NEGLIGIBLE_NS) / coverage->interval_ns;
}

/* The kernel throttles cpu-clock on a tickless idle CPU, which costs no target a sample. */
static bool did_harm(const struct wording *wording, const struct loss *loss)
{
	const struct coverage *coverage = wording->context->coverage;
	const struct cpu_coverage *cpu;

	if (loss->cause == LOSS_SWITCH_INS)
		return switch_ins_matter(wording);
	if (loss->cause != LOSS_THROTTLED || !wording->context->switches ||
	    !coverage->interval_ns || loss->cpu < 0)
		return true;
	if ((size_t)loss->cpu >= coverage->cpus.count)
		return false;
	cpu = &coverage->cpus.items[loss->cpu];
	return shortfall(cpu) > cpu->running_ns / 20 &&
	       shortfall(cpu) > MIN_SHORTFALL_INTERVALS * coverage->interval_ns &&
	       shortfall(cpu) > MIN_SHORTFALL_NS / 3;
}

static const struct {
	const char *code;
	const char *what;
	const char *advice;
	bool in_ns;
} loss_words[NR_LOSS_CAUSES] = {
	[LOSS_SAMPLES] = { "samples-lost", "samples were lost",
			   "they came faster than they were read or stored; give the rings more room with -m, or lower -F" },
	[LOSS_SNAPSHOTS] = { "stacks-cut", "samples were stored without their stack snapshot",
			     "a ring was nearly full; give it more room with -m, or lower -F or --stack-size" },
	[LOSS_SCHED] = { "samples-lost", "context switches and wake-ups were lost",
			 "a ring was full, so thread times there are approximate; give it more room with -m" },
	[LOSS_WAIT_STACKS] = { "wait-stacks-skipped", "waits have no stack",
			       "threads switched faster than the budget for stacks allows; their time is under [no stack]; raise --wait-stacks" },
	[LOSS_SIDE_BAND] = { "samples-lost", "records of processes and mappings were lost",
			     "a ring was full, so some code may be unnamed; give it more room with -m" },
	[LOSS_TARGETS] = { "samples-missing", "new threads could not be followed",
			   "the set of targets was full; record a cgroup with -G, or everything with -a" },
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
};

static void word_losses(struct wording *wording, enum loss_cause cause)
{
	struct extent extent = {};

	array_for_each(loss, &wording->health->losses) {
		if (loss->cause == cause && did_harm(wording, loss))
			extent_add(&extent, loss->cpu, loss->start, loss->end, loss->count);
	}
	if (!extent.amount)
		return;
	if (loss_words[cause].in_ns)
		say(wording, "%.2f s %s", seconds(extent.amount), loss_words[cause].what);
	else
		say(wording, "%" PRIu64 " %s", extent.amount, loss_words[cause].what);
	say_extent(wording, &extent);
	say(wording, ": %s", loss_words[cause].advice);
	file_under(wording, loss_words[cause].code);
}

/* Does a loss that has a message of its own account for missing samples on @cpu then? */
static bool is_explained(const struct wording *wording, s32 cpu, u64 start, u64 end)
{
	array_for_each(loss, &wording->health->losses) {
		if ((loss->cause == LOSS_SAMPLES || loss->cause == LOSS_SCHED ||
		     loss->cause == LOSS_THROTTLED || loss->cause == LOSS_MULTIPLEXED) &&
		    (loss->cpu == cpu || loss->cpu < 0) && loss->start <= end && loss->end >= start)
			return true;
	}
	return false;
}

static void say_why_missing(struct wording *wording)
{
	if (wording->context->user_only)
		say(wording,
		    ": time in the kernel was not sampled; record as root, and without :u");
	else if (wording->context->host_flags & HOST_PER_TASK)
		say(wording,
		    ": counters that belong to tasks miss those that end within one period; record with the bpf or kmod back end");
	else if (wording->context->coverage->by_timer)
		say(wording,
		    ": the event had been stopped, or a hypervisor held the CPU up; run \"tracedec doctor\", and look at the steal time");
	else
		say(wording,
		    ": the event had stopped, as when another driver or a hypervisor takes the PMU; run \"tracedec doctor\", or record with -e cpu-clock");
	say(wording,
	    ". The CPU times of threads and processes come from the scheduler, and are whole");
}

static void take_gap(struct wording *wording, const struct gap *gap, struct extent *extent,
		     struct witness *witness)
{
	if (!coverage_is_gap(wording->context->coverage, gap) ||
	    is_explained(wording, gap->cpu, gap->start, gap->end))
		return;
	extent_add(extent, gap->cpu, gap->start, gap->end, gap->running_ns);
	if (gap->witness.ns > witness->ns)
		*witness = gap->witness;
}

static bool word_gaps(struct wording *wording)
{
	const struct coverage *coverage = wording->context->coverage;
	struct witness witness = {};
	struct extent extent = {};

	array_for_each(gap, &coverage->gaps)
		take_gap(wording, gap, &extent, &witness);
	array_for_each(cpu, &coverage->cpus)
		take_gap(wording, &cpu->open, &extent, &witness);
	if (!extent.amount)
		return false;
	say(wording, "about %" PRIu64 " samples are missing",
	    extent.amount / coverage->interval_ns);
	say_extent(wording, &extent);
	say(wording, ", where %s (%d) and any other targets ran for %.2f s without one",
	    witness.name, witness.tid, seconds(extent.amount));
	say_why_missing(wording);
	file_under(wording, "samples-missing");
	return true;
}

/* Samples may also be too few throughout, without any one gap. */
static bool word_thinning(struct wording *wording)
{
	const struct coverage *coverage = wording->context->coverage;
	struct extent extent = {};
	u64 running = 0;

	/* A timer skips the periods for which a virtual CPU was held up, which is no fault. */
	if (coverage->by_timer && !wording->context->user_only &&
	    !(wording->context->host_flags & HOST_PER_TASK))
		return false;
	array_for_each(cpu, &coverage->cpus) {
		if (!coverage->interval_ns || shortfall(cpu) < MIN_SHORTFALL_NS ||
		    shortfall(cpu) < cpu->running_ns / 2 ||
		    shortfall(cpu) / MIN_SHORTFALL_INTERVALS < coverage->interval_ns ||
		    is_explained(wording, cpu->open.cpu, 0, UINT64_MAX))
			continue;
		extent_add(&extent, cpu->open.cpu, 0, cpu->counted, shortfall(cpu));
		running += cpu->running_ns;
	}
	if (!extent.amount)
		return false;
	say(wording, "about %" PRIu64 " samples are missing",
	    extent.amount / coverage->interval_ns);
	say_extent(wording, &extent);
	say(wording, ", where samples cover only %.2f s of the %.2f s that targets ran",
	    seconds(running - extent.amount), seconds(running));
	say_why_missing(wording);
	file_under(wording, "samples-missing");
	return true;
}

static void word_shortfall(struct wording *wording)
{
	const struct health_context *context = wording->context;

	if (word_gaps(wording))
		return;
	/* What the watchdog saw is news only if no gap shows it, as without switches. */
	word_losses(wording, LOSS_SILENT);
	if (word_thinning(wording) || !context->imported || context->samples || !context->switches)
		return;
	say(wording, "the trace has %" PRIu64 " context switches but no samples",
	    context->switches);
	say_why_missing(wording);
	file_under(wording, "samples-missing");
}

static int by_stacks(const void *a, const void *b)
{
	const struct absent_file *left = a, *right = b;

	return compare(right->stacks, left->stacks) ?: strcmp(left->path, right->path);
}

static void word_absent(struct wording *wording, enum image_state state, const char *code,
			const char *advice)
{
	size_t files = 0;
	u64 stacks = 0;

	array_for_each(file, &wording->health->files)
		stacks += file->state == state ? file->stacks : 0;
	if (!stacks)
		return;
	say(wording, "%" PRIu64 " stacks have offsets for names, and may be short, in", stacks);
	array_for_each(file, &wording->health->files) {
		if (file->state == state && files++ < MAX_LISTED)
			say(wording, "%s %s", files > 1 ? "," : "", file->path);
	}
	if (files > MAX_LISTED)
		say(wording, " and %zu more files", files - MAX_LISTED);
	say(wording, ": %s", advice);
	file_under(wording, code);
}

static int by_text(const void *a, const void *b)
{
	const struct tracedec_health *left = a, *right = b;

	return strcmp(left->code, right->code) ?: strverscmp(left->message, right->message);
}

int health_format(struct health *health, const struct health_context *context)
{
	struct wording wording = { .health = health, .context = context };

	health->entries.count = 0;
	arena_free(&health->entry_text);
	array_sort(&health->notes, by_text);
	array_sort(&health->files, by_stacks);

	word_shortfall(&wording);
	array_for_each(note, &health->notes) {
		say(&wording, "%s", note->message);
		if (health->notes_left_out && note == &health->notes.items[health->notes.count - 1])
			say(&wording, " (%" PRIu64 " more notes are left out)",
			    health->notes_left_out);
		file_under(&wording, note->code);
	}
	for (int cause = 0; cause < NR_LOSS_CAUSES; cause++) {
		if (cause != LOSS_SILENT)
			word_losses(&wording, cause);
	}
	word_absent(
		&wording, IMAGE_MISMATCH, "binary-mismatch",
		"the file there now is another build than the one that ran; put the original under a --sysroot");
	word_absent(
		&wording, IMAGE_MISSING, "binary-missing",
		"no such file is at hand; decode on the machine that recorded, or give a --sysroot");
	word_absent(&wording, IMAGE_DAMAGED, "binary-missing",
		    "the file cannot be read as ELF; put a sound copy under a --sysroot");
	buffer_free(&wording.text);
	return wording.failed ? -ENOMEM : 0;
}
