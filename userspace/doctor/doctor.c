// SPDX-License-Identifier: GPL-2.0-only
/* The doctor reads settings to explain failures, but only a real capture proves that one works. */
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <tracedec/doctor.h>
#include <unistd.h>

#include "capture/backend/bpf_support.h"
#include "capture/events/event.h"
#include "image/kernel/kallsyms.h"
#include "capture/privilege.h"
#include "base/sysfile.h"
#include "doctor/test_capture.h"

#define OK TRACEDEC_CHECK_OK
#define LIMITED TRACEDEC_CHECK_LIMITED
#define FAULT TRACEDEC_CHECK_FAULT

#define DEFAULT_RATE 999

struct doctor {
	struct tracedec_diagnosis diagnosis;
	ARRAY(const struct tracedec_check *) checks;
	struct arena arena;
	bool failed;
};

static __printf(4, 5) void add_check(struct doctor *doctor, const char *name,
				     enum tracedec_check_status status, const char *format, ...)
{
	struct tracedec_check *check = arena_alloc(&doctor->arena, sizeof(*check));
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	if (check)
		*check = (struct tracedec_check){ name, arena_strdup(&doctor->arena, message),
						  status };
	if (!check || !check->message || !array_push(&doctor->checks, check))
		doctor->failed = true;
	doctor->diagnosis.nr_faults += status == FAULT;
}

static void check_privileges(struct doctor *doctor)
{
	long paranoid = sysfile_kernel("perf_event_paranoid", LONG_MIN);
	bool admin = privilege_has(CAP_SYS_ADMIN), perfmon = privilege_perfmon();
	const char *name = "perf-event-paranoid";

	if (bpf_is_permitted())
		add_check(doctor, "privileges", OK, "this process has %s",
			  admin ? "CAP_SYS_ADMIN" : "CAP_PERFMON and CAP_BPF");
	else
		add_check(doctor, "privileges", LIMITED, "this process lacks %s; %s",
			  perfmon ? "CAP_BPF, which the bpf back end needs" :
				    "CAP_PERFMON, which the kmod and bpf back ends need",
			  privilege_remedy());

	if (paranoid == LONG_MIN)
		add_check(
			doctor, name, LIMITED,
			"there is no such setting; the kernel needs CONFIG_PERF_EVENTS, and /proc");
	else if (admin || (perfmon && paranoid <= 2) || paranoid <= 0)
		add_check(doctor, name, OK, "%ld, which does not restrict this process", paranoid);
	else if (paranoid > 2)
		add_check(doctor, name, LIMITED,
			  "%ld forbids all recording; run with sudo, or "
			  "\"sysctl kernel.perf_event_paranoid=2\"",
			  paranoid);
	else
		add_check(doctor, name, LIMITED,
			  "%ld allows only this user's own processes%s; run with sudo for more",
			  paranoid, paranoid == 2 ? ", in user mode" : "");
}

static void check_kernel(struct doctor *doctor)
{
	char version[32];

	if (privilege_locked_down())
		add_check(
			doctor, "lockdown", LIMITED,
			"confidentiality lockdown hides the kernel, and rules out the kmod and bpf "
			"back ends; boot with lockdown=integrity");
	else
		add_check(doctor, "lockdown", OK, "no confidentiality lockdown is in view");

	if (access(BTF_PATH, R_OK))
		add_check(doctor, "btf", LIMITED,
			  "there is no " BTF_PATH
			  "; build the kernel with CONFIG_DEBUG_INFO_BTF, or "
			  "load tracecap.ko");
	else
		add_check(doctor, "btf", OK, "the kernel describes its types in " BTF_PATH);

	if (sysfile_read(version, sizeof(version), "/sys/module/tracecap/initstate") > 0)
		add_check(doctor, "module", OK, "tracecap.ko is loaded");
	else
		add_check(
			doctor, "module", LIMITED,
			"tracecap.ko is not loaded; for --kernel-stacks, or where BPF does not work, "
			"build it with \"make module\" and insmod it");
}

static void check_limits(struct doctor *doctor)
{
	long rate = sysfile_kernel("perf_event_max_sample_rate", 0);
	long restricted = sysfile_kernel("kptr_restrict", 0);

	if (rate >= DEFAULT_RATE)
		add_check(doctor, "sample-rate", OK, "up to %ld samples a second are allowed",
			  rate);
	else
		add_check(
			doctor, "sample-rate", LIMITED,
			"only %ld samples a second are allowed, fewer than the default; lower -F, or "
			"\"sysctl kernel.perf_event_max_sample_rate=100000\"",
			rate);

	if (kallsyms_shows_addresses())
		add_check(doctor, "kptr-restrict", OK, "%ld, and kernel frames can be named",
			  restricted);
	else
		add_check(
			doctor, "kptr-restrict", LIMITED,
			"%ld, and /proc/kallsyms shows no addresses, so kernel frames get no names; %s",
			restricted,
			restricted > 1 ? "\"sysctl kernel.kptr_restrict=1\", and run with sudo" :
					 "run with sudo or CAP_SYSLOG");
}

static bool is_guest(void)
{
	char text[8192];

	sysfile_read(text, sizeof(text), "/proc/cpuinfo");
	if (strstr(text, " hypervisor") ||
	    sysfile_read(text, sizeof(text), "/sys/hypervisor/type") > 0)
		return true;
	/* Arm has no such bit, so ask the firmware. */
	sysfile_read(text, sizeof(text), "/sys/firmware/devicetree/base/compatible");
	if (strstr(text, "dummy-virt"))
		return true;
	sysfile_read(text, sizeof(text), "/sys/class/dmi/id/product_name");
	return strstr(text, "Virtual") || strstr(text, "KVM");
}

static void check_backends(struct doctor *doctor)
{
	static const char *const names[] = { "backend-kmod", "backend-bpf", "backend-perf" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *backend = names[i] + strlen("backend-");
		struct tracedec_error why;
		struct test_capture result;

		if (test_capture_run(backend, "cpu-clock", &result, &why)) {
			doctor->failed |= why.code == -ENOMEM;
			add_check(doctor, names[i], LIMITED, "%s", why.message);
			continue;
		}
		add_check(doctor, names[i], result.stacks && result.switches ? OK : FAULT,
			  "%" PRIu64 " samples, %" PRIu64 " with stacks, and %" PRIu64
			  " switches in %" PRIu64 " ms of work%s%s",
			  result.samples, result.stacks, result.switches,
			  result.busy_ns / NSEC_PER_MSEC,
			  !result.stacks || !result.switches ? "; choose another with --backend" :
			  *result.limits		     ? "; " :
							       "",
			  result.stacks && result.switches ? result.limits : "");
		if (result.stacks && !doctor->diagnosis.backend)
			doctor->diagnosis.backend = backend;
	}
	if (doctor->diagnosis.backend)
		add_check(doctor, "recording", OK, "the %s back end works",
			  doctor->diagnosis.backend);
	else
		add_check(doctor, "recording", FAULT, "no back end works; fix one of those above");
}

/* The first CPU that had each result, or -1. */
struct pmu_results {
	int state[PMU_STOPPED + 1];
	int interrupts;
	int silent;
	int refused;
	struct tracedec_error refusal;
};

static void probe_cpu(struct pmu_results *results, int cpu)
{
	enum pmu_state state = event_probe_pmu();
	struct test_capture result;
	int *first;

	if (results->state[state] < 0)
		results->state[state] = cpu;
	if (state != PMU_COUNTS)
		return;
	if (test_capture_run("perf", "cycles", &result, &results->refusal))
		first = &results->refused;
	else
		first = result.samples ? &results->interrupts : &results->silent;
	if (*first < 0)
		*first = cpu;
}

static void probe_all_cpus(struct pmu_results *results)
{
	cpu_set_t allowed, one;

	memset(results, -1, sizeof(*results));
	if (sched_getaffinity(0, sizeof(allowed), &allowed)) {
		probe_cpu(results, max(sched_getcpu(), 0));
		return;
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed) && !sched_setaffinity(0, sizeof(one), &one))
			probe_cpu(results, cpu);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void check_pmu_counts(struct doctor *doctor, const struct pmu_results *results)
{
	const char *name = "pmu-counts";

	if (results->state[PMU_STOPPED] >= 0)
		add_check(
			doctor, name, FAULT,
			"the cycle counter of CPU %d stands still; another driver, the firmware or a "
			"hypervisor has stopped it. Until that is undone, use -e cpu-clock",
			results->state[PMU_STOPPED]);
	else if (results->state[PMU_COUNTS] >= 0)
		add_check(doctor, name, OK, "the PMU counts cycles");
	else if (results->state[PMU_TAKEN] >= 0)
		add_check(doctor, name, LIMITED, "not tested, since no counter is free");
	else if (results->state[PMU_FORBIDDEN] >= 0)
		add_check(doctor, name, LIMITED,
			  "not tested, for lack of permission; run with sudo");
	else
		add_check(
			doctor, name, LIMITED,
			"there is no PMU, so the event is cpu-clock, which cannot see code that runs "
			"with interrupts off");
}

static void check_pmu_interrupts(struct doctor *doctor, const struct pmu_results *results)
{
	const char *name = "pmu-interrupts";

	if (results->silent >= 0)
		add_check(
			doctor, name, FAULT,
			"the PMU of CPU %d counts, but its overflows bring no samples; another driver "
			"or a hypervisor has its interrupt. Unload that driver, or use -e cpu-clock",
			results->silent);
	else if (results->refused >= 0)
		add_check(doctor, name, LIMITED, "%s", results->refusal.message);
	else if (results->interrupts >= 0)
		add_check(doctor, name, OK, "overflows of the cycle counter bring samples");
	else
		add_check(doctor, name, LIMITED, "not tested, since nothing counts cycles");
}

static void check_pmu(struct doctor *doctor)
{
	bool nmi_watchdog = sysfile_kernel("nmi_watchdog", 0) > 0, guest = is_guest(), works;
	struct pmu_results results;

	probe_all_cpus(&results);
	check_pmu_counts(doctor, &results);
	check_pmu_interrupts(doctor, &results);

	if (results.state[PMU_TAKEN] >= 0)
		add_check(
			doctor, "pmu-users", FAULT,
			"pinned events or another driver hold every counter of CPU %d that could count "
			"cycles; stop the other profiler%s, or use -e cpu-clock",
			results.state[PMU_TAKEN],
			nmi_watchdog ? ", free one with \"sysctl kernel.nmi_watchdog=0\"" : "");
	else if (nmi_watchdog && results.state[PMU_COUNTS] >= 0)
		add_check(doctor, "pmu-users", LIMITED,
			  "the NMI watchdog is on, and may hold one counter; "
			  "\"sysctl kernel.nmi_watchdog=0\" frees it");
	else
		add_check(doctor, "pmu-users", OK, "none is known to hold a counter");

	works = results.interrupts >= 0 && results.silent < 0 && results.state[PMU_TAKEN] < 0 &&
		results.state[PMU_STOPPED] < 0;
	if (!guest)
		add_check(doctor, "hypervisor", OK, "none was detected");
	else if (works)
		add_check(doctor, "hypervisor", OK, "this is a guest, and it has a PMU");
	else
		add_check(
			doctor, "hypervisor", LIMITED,
			"this is a guest, with no PMU that samples; its host may be able to give it one "
			"(QEMU: -cpu host,pmu=on)");
	if (doctor->diagnosis.backend)
		doctor->diagnosis.event = works ? "cycles" : "cpu-clock";
}

int tracedec_doctor(struct tracedec_diagnosis **diagnosis, struct tracedec_error *err)
{
	struct doctor *doctor = calloc(1, sizeof(*doctor));

	if (!doctor)
		return fail_memory(err);
	check_privileges(doctor);
	check_kernel(doctor);
	check_limits(doctor);
	check_backends(doctor);
	check_pmu(doctor);
	if (doctor->failed) {
		tracedec_diagnosis_free(&doctor->diagnosis);
		return fail_memory(err);
	}
	doctor->diagnosis.checks = doctor->checks.items;
	doctor->diagnosis.nr_checks = doctor->checks.count;
	*diagnosis = &doctor->diagnosis;
	return 0;
}

void tracedec_diagnosis_free(struct tracedec_diagnosis *diagnosis)
{
	struct doctor *doctor;

	if (!diagnosis)
		return;
	doctor = container_of(diagnosis, struct doctor, diagnosis);
	array_free(&doctor->checks);
	arena_free(&doctor->arena);
	free(doctor);
}
