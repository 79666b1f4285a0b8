// SPDX-License-Identifier: GPL-2.0-only
/* From a caller's options to a struct capture_config: the checks, and the defaults. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/targets/cgroups.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"

#define CPUS_ONLINE_PATH "/sys/devices/system/cpu/online"

#define DEFAULT_FREQUENCY 999
#define DEFAULT_STACK_SIZE (256 * KIB)
#define LARGEST_STACK_SIZE (8 * MIB)
#define DEFAULT_WAIT_STACKS 4000

#define USUAL_RING (4 * MIB)
#define SMALLEST_USUAL_RING (512 * KIB)
#define SMALLEST_RING (64 * KIB)
#define LARGEST_RING (256 * MIB)
/* Hits come in bursts of a million a second, so probes share this much, as far as it goes. */
#define MEMORY_FOR_PROBES (32 * MIB)
#define LARGEST_PROBE_RING (16 * MIB)
#define MEMORY_PER_RING_BYTE 48 /* with the other rings, about a thirtieth of the machine's */
#define LIMIT_PER_RING_BYTE \
	8 /* and a quarter of what our cgroup may use, which pays for BPF maps */

#define KNOWN_FLAGS (2 * TRACEDEC_RECORD_NO_RUNTIMES - 1)

static int find_cpus(struct capture *capture, struct tracedec_error *err)
{
	int count = sysfile_cpus("/sys/devices/system/cpu/possible", NULL, 0);

	if (count <= 0)
		return fail(
			err, count ?: -ENODEV,
			"cannot list the CPUs in /sys/devices/system/cpu: %m; mount sysfs on /sys");
	capture->present = calloc(count, sizeof(*capture->present));
	if (!capture->present)
		return fail_memory(err);
	if (sysfile_cpus(CPUS_PRESENT_PATH, capture->present, count) <= 0)
		memset(capture->present, true, count);
	for (int cpu = 0; cpu < count; cpu++)
		capture->config.nr_present += capture->present[cpu];
	capture->config.nr_cpus = count;
	capture->config.present = capture->present;
	return 0;
}

static int choose_cpus(struct capture *capture, const struct tracedec_record_opts *opts,
		       struct tracedec_error *err)
{
	u32 count = capture->config.nr_cpus;
	bool online[MAX_CPUS] = {};
	char list[256];

	capture->sampled_cpus = calloc(count, sizeof(*capture->sampled_cpus));
	if (!capture->sampled_cpus)
		return fail_memory(err);
	sysfile_cpus(CPUS_ONLINE_PATH, online, count);
	for (size_t i = 0; i < opts->nr_cpus; i++) {
		u32 cpu = opts->cpus[i];

		if (cpu >= count || !online[cpu]) {
			sysfile_read(list, sizeof(list), CPUS_ONLINE_PATH);
			return fail(err, -ENODEV,
				    "cannot sample CPU %u: it is not online; give -C some of %.*s",
				    cpu, (int)strcspn(list, "\n"), list);
		}
		capture->sampled_cpus[cpu] = true;
	}
	return 0;
}

static bool is_cgroup(const char *path)
{
	struct statfs fs;

	return !statfs(path, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC;
}

static bool find_cgroup(const char *name, char path[PATH_MAX])
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char strings[2 * PATH_MAX];
	struct mntent mount;
	bool found;

	found = snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_cgroup(path);
	while (!found && mounts && getmntent_r(mounts, &mount, strings, sizeof(strings))) {
		found = !strcmp(mount.mnt_type, "cgroup2") &&
			snprintf(path, PATH_MAX, "%s/%s", mount.mnt_dir, name) < PATH_MAX &&
			is_cgroup(path);
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

static int open_cgroup(struct capture *capture, const char *name, struct tracedec_error *err)
{
	char path[PATH_MAX];

	if (!*name || !find_cgroup(name, path))
		return fail(
			err, -ENOENT,
			"there is no cgroup \"%s\" in a cgroup v2 hierarchy; give a path as in "
			"the \"0::\" line of /proc/PID/cgroup, or a directory under /sys/fs/cgroup",
			name);
	capture->cgroup_path = strdup(path);
	if (!capture->cgroup_path)
		return fail_memory(err);
	capture->config.cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (capture->config.cgroup_fd < 0)
		return fail_errno(err, "cannot open the cgroup %s: %m", path);
	return 0;
}

static int choose_target(struct capture *capture, const struct tracedec_record_opts *opts,
			 struct tracedec_error *err)
{
	bool only_cpus = opts->nr_cpus && !opts->command && !opts->nr_pids && !opts->cgroup;
	bool system = opts->flags & TRACEDEC_RECORD_SYSTEM || only_cpus;
	int targets = system + !!opts->nr_pids + !!opts->cgroup, ret;

	if (targets > 1)
		return fail(err, -EINVAL,
			    "-a, -p and -G each name the whole target; give only one");
	if (opts->command && !opts->command[0])
		return fail(err, -EINVAL, "the command is empty; give a program to run");
	if (!targets && !opts->command)
		return fail(
			err, -EINVAL,
			"nothing to record; give a command after --, or one of -p PID, -G CGROUP "
			"and -a");
	ret = targets ? proc_need_ours(err) : 0;
	if (ret)
		return ret;
	capture->config.on_exec = !targets;
	capture->config.target = system	      ? TARGET_SYSTEM :
				 opts->cgroup ? TARGET_CGROUP :
						TARGET_PROCESSES;
	return opts->cgroup ? open_cgroup(capture, opts->cgroup, err) : 0;
}

static u64 power_of_two_from(u64 size)
{
	return BIT(64 - __builtin_clzll(size - 1));
}

/* The most memory that the rings of one event may take. */
static u64 room_for_event(const struct tracedec_record_opts *opts)
{
	u64 memory = (u64)sysconf(_SC_PHYS_PAGES) * getpagesize();

	return min(memory / MEMORY_PER_RING_BYTE, cgroups_memory_limit() / LIMIT_PER_RING_BYTE) /
	       (opts->nr_events ?: 1);
}

void capture_configure_probe(struct capture_config *config, const struct tracedec_record_opts *opts,
			     size_t nr_probes)
{
	u64 room = min(room_for_event(opts), (u64)MEMORY_FOR_PROBES / nr_probes);

	while (!opts->ring_size && config->ring_size < LARGEST_PROBE_RING &&
	       2 * config->ring_size * config->nr_present <= room)
		config->ring_size *= 2;
}

static u64 usual_ring(const struct capture_config *config, const struct tracedec_record_opts *opts)
{
	u64 room = room_for_event(opts), size = USUAL_RING;

	while (size > SMALLEST_USUAL_RING && size * config->nr_present > room)
		size /= 2;
	return size;
}

static int choose_sizes(struct capture_config *config, const struct tracedec_record_opts *opts,
			struct tracedec_error *err)
{
	u64 stack = opts->stack_size ? ALIGN_UP((u64)opts->stack_size, 8) : DEFAULT_STACK_SIZE;

	if (opts->ring_size && (opts->ring_size < SMALLEST_RING || opts->ring_size > LARGEST_RING))
		return fail(err, -EINVAL,
			    "a ring of %" PRIu64
			    " bytes is out of range; give -m from %zuK to %zuM",
			    opts->ring_size, SMALLEST_RING / KIB, LARGEST_RING / MIB);
	if (stack > LARGEST_STACK_SIZE)
		return fail(err, -EINVAL,
			    "a snapshot of %u bytes is too large; give --stack-size %zuM or less",
			    opts->stack_size, LARGEST_STACK_SIZE / MIB);
	if (opts->ring_size)
		config->ring_size = power_of_two_from(opts->ring_size);
	else if (opts->stack_size)
		config->ring_size = max(usual_ring(config, opts), power_of_two_from(4 * stack));
	else
		config->ring_size = usual_ring(config, opts);

	/* Part of a deep stack is worth more than a whole one that never fits. */
	if (opts->stack_size && stack > config->ring_size / 2)
		return fail(err, -EINVAL,
			    "a snapshot of %u bytes needs a ring of twice that; raise -m, or lower "
			    "--stack-size",
			    opts->stack_size);
	config->stack_size =
		opts->flags & TRACEDEC_RECORD_NO_SNAPSHOT ? 0 : min(stack, config->ring_size / 2);
	return 0;
}

/* The kernel stamps records with the host's clock, and the queue's limit is by ours. */
static int check_clock(struct tracedec_error *err)
{
	char text[128], *at;

	sysfile_read(text, sizeof(text), "/proc/self/timens_offsets");
	at = strstr(text, "monotonic");
	if (!at || (!strtoll(at + strlen("monotonic"), &at, 10) && !strtoll(at, NULL, 10)))
		return 0;
	return fail(err, -EOPNOTSUPP,
		    "cannot record from a time namespace that shifts CLOCK_MONOTONIC; run the "
		    "recorder outside it");
}

int capture_configure(struct capture *capture, const struct tracedec_record_opts *opts,
		      struct tracedec_error *err)
{
	struct capture_config *config = &capture->config;
	int ret;

	config->cgroup_fd = -1;
	if (opts->flags & ~KNOWN_FLAGS)
		return fail(err, -EINVAL, "a flag needs a newer libtracedec than this one");
	if (opts->frequency && opts->period)
		return fail(err, -EINVAL, "-F and -c both set the rate of sampling; give only one");
	capture->rate.period = opts->period;
	capture->rate.frequency = opts->period ? 0 : opts->frequency ?: DEFAULT_FREQUENCY;
	config->stack_size_given = opts->stack_size;
	config->sched = !(opts->flags & TRACEDEC_RECORD_NO_SCHED);
	config->kernel_stacks = opts->flags & TRACEDEC_RECORD_KERNEL_STACKS;
	config->runtimes = !(opts->flags & TRACEDEC_RECORD_NO_RUNTIMES);
	if (config->sched && !(opts->flags & TRACEDEC_RECORD_NO_WAIT_STACKS))
		config->wait_stacks = opts->wait_stacks ?: DEFAULT_WAIT_STACKS;
	ret = choose_target(capture, opts, err);
	if (!ret)
		ret = check_clock(err);
	if (!ret)
		ret = find_cpus(capture, err);
	if (!ret && opts->nr_cpus)
		ret = choose_cpus(capture, opts, err);
	return ret ?: choose_sizes(config, opts, err);
}
