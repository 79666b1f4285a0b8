// SPDX-License-Identifier: GPL-2.0-only
/* The doctor: settings are read to explain, but only a real capture says that something works. */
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

static __printf(4, 5) void finding(struct doctor *doctor, const char *name,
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
		finding(doctor, "privileges", OK, "this process has %s",
			admin ? "CAP_SYS_ADMIN" : "CAP_PERFMON and CAP_BPF");
	else
		finding(doctor, "privileges", LIMITED, "this process lacks %s; %s",
			perfmon ? "CAP_BPF, which the bpf back end needs" :
				  "CAP_PERFMON, which the kmod and bpf back ends need",
			privilege_remedy());

	if (paranoid == LONG_MIN)
		finding(doctor, name, LIMITED,
			"there is no such setting; the kernel needs CONFIG_PERF_EVENTS, and /proc");
	else if (admin || (perfmon && paranoid <= 2) || paranoid <= 0)
		finding(doctor, name, OK, "%ld, which does not restrict this process", paranoid);
	else if (paranoid > 2)
		finding(doctor, name, LIMITED,
			"%ld forbids all recording; run with sudo, or "
			"\"sysctl kernel.perf_event_paranoid=2\"",
			paranoid);
	else
		finding(doctor, name, LIMITED,
			"%ld allows only this user's own processes%s; run with sudo for more",
			paranoid, paranoid == 2 ? ", in user mode" : "");
}

static void check_kernel(struct doctor *doctor)
{
	char version[32];

	if (privilege_locked_down())
		finding(doctor, "lockdown", LIMITED,
			"confidentiality lockdown hides the kernel, and rules out the kmod and bpf "
			"back ends; boot with lockdown=integrity");
	else
		finding(doctor, "lockdown", OK, "no confidentiality lockdown is in view");

	if (access(BTF_PATH, R_OK))
		finding(doctor, "btf", LIMITED,
			"there is no " BTF_PATH "; build the kernel with CONFIG_DEBUG_INFO_BTF, or "
			"load tracecap.ko");
	else
		finding(doctor, "btf", OK, "the kernel describes its types in " BTF_PATH);

	if (sysfile_read(version, sizeof(version), "/sys/module/tracecap/initstate") > 0)
		finding(doctor, "module", OK, "tracecap.ko is loaded");
	else
		finding(doctor, "module", LIMITED,
			"tracecap.ko is not loaded; for --kernel-stacks, or where BPF does not work, "
			"build it with \"make module\" and insmod it");
}

static void check_limits(struct doctor *doctor)
{
	long rate = sysfile_kernel("perf_event_max_sample_rate", 0);
	long restricted = sysfile_kernel("kptr_restrict", 0);

	if (rate >= DEFAULT_RATE)
		finding(doctor, "sample-rate", OK, "up to %ld samples a second are allowed", rate);
	else
		finding(doctor, "sample-rate", LIMITED,
			"only %ld samples a second are allowed, fewer than the default; lower -F, or "
			"\"sysctl kernel.perf_event_max_sample_rate=100000\"",
			rate);

	if (kallsyms_shows_addresses())
		finding(doctor, "kptr-restrict", OK, "%ld, and kernel frames can be named",
			restricted);
	else
		finding(doctor, "kptr-restrict", LIMITED,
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
			finding(doctor, names[i], LIMITED, "%s", why.message);
			continue;
		}
		finding(doctor, names[i], result.stacks && result.switches ? OK : FAULT,
			"%" PRIu64 " samples, %" PRIu64 " with stacks, and %" PRIu64
			" switches in %" PRIu64 " ms of work%s%s",
			result.samples, result.stacks, result.switches,
			result.busy_ns / NSEC_PER_MSEC,
			!result.stacks || !result.switches ? "; choose another with --backend" :
			*result.limits			   ? "; " :
							     "",
			result.stacks && result.switches ? result.limits : "");
		if (result.stacks && !doctor->diagnosis.backend)
			doctor->diagnosis.backend = backend;
	}
	if (doctor->diagnosis.backend)
		finding(doctor, "recording", OK, "the %s back end works",
			doctor->diagnosis.backend);
	else
		finding(doctor, "recording", FAULT, "no back end works; fix one of those above");
}

/* The first CPU on which each thing was found, or -1. */
struct pmu_survey {
	int state[PMU_STOPPED + 1];
	int interrupts;
	int silent;
	int refused;
	struct tracedec_error refusal;
};

static void survey_cpu(struct pmu_survey *survey, int cpu)
{
	enum pmu_state state = event_probe_pmu();
	struct test_capture result;
	int *first;

	if (survey->state[state] < 0)
		survey->state[state] = cpu;
	if (state != PMU_COUNTS)
		return;
	if (test_capture_run("perf", "cycles", &result, &survey->refusal))
		first = &survey->refused;
	else
		first = result.samples ? &survey->interrupts : &survey->silent;
	if (*first < 0)
		*first = cpu;
}

static void survey_pmu(struct pmu_survey *survey)
{
	cpu_set_t allowed, one;

	memset(survey, -1, sizeof(*survey));
	if (sched_getaffinity(0, sizeof(allowed), &allowed)) {
		survey_cpu(survey, max(sched_getcpu(), 0));
		return;
	}
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed) && !sched_setaffinity(0, sizeof(one), &one))
			survey_cpu(survey, cpu);
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

static void check_pmu_counts(struct doctor *doctor, const struct pmu_survey *survey)
{
	const char *name = "pmu-counts";

	if (survey->state[PMU_STOPPED] >= 0)
		finding(doctor, name, FAULT,
			"the cycle counter of CPU %d stands still; another driver, the firmware or a "
			"hypervisor has stopped it. Until that is undone, use -e cpu-clock",
			survey->state[PMU_STOPPED]);
	else if (survey->state[PMU_COUNTS] >= 0)
		finding(doctor, name, OK, "the PMU counts cycles");
	else if (survey->state[PMU_TAKEN] >= 0)
		finding(doctor, name, LIMITED, "not tested, since no counter is free");
	else if (survey->state[PMU_FORBIDDEN] >= 0)
		finding(doctor, name, LIMITED, "not tested, for lack of permission; run with sudo");
	else
		finding(doctor, name, LIMITED,
			"there is no PMU, so the event is cpu-clock, which cannot see code that runs "
			"with interrupts off");
}

static void check_pmu_interrupts(struct doctor *doctor, const struct pmu_survey *survey)
{
	const char *name = "pmu-interrupts";

	if (survey->silent >= 0)
		finding(doctor, name, FAULT,
			"the PMU of CPU %d counts, but its overflows bring no samples; another driver "
			"or a hypervisor has its interrupt. Unload that driver, or use -e cpu-clock",
			survey->silent);
	else if (survey->refused >= 0)
		finding(doctor, name, LIMITED, "%s", survey->refusal.message);
	else if (survey->interrupts >= 0)
		finding(doctor, name, OK, "overflows of the cycle counter bring samples");
	else
		finding(doctor, name, LIMITED, "not tested, since nothing counts cycles");
}

static void check_pmu(struct doctor *doctor)
{
	bool nmi_watchdog = sysfile_kernel("nmi_watchdog", 0) > 0, guest = is_guest(), works;
	struct pmu_survey survey;

	survey_pmu(&survey);
	check_pmu_counts(doctor, &survey);
	check_pmu_interrupts(doctor, &survey);

	if (survey.state[PMU_TAKEN] >= 0)
		finding(doctor, "pmu-users", FAULT,
			"pinned events or another driver hold every counter of CPU %d that could count "
			"cycles; stop the other profiler%s, or use -e cpu-clock",
			survey.state[PMU_TAKEN],
			nmi_watchdog ? ", free one with \"sysctl kernel.nmi_watchdog=0\"" : "");
	else if (nmi_watchdog && survey.state[PMU_COUNTS] >= 0)
		finding(doctor, "pmu-users", LIMITED,
			"the NMI watchdog is on, and may hold one counter; "
			"\"sysctl kernel.nmi_watchdog=0\" frees it");
	else
		finding(doctor, "pmu-users", OK, "none is known to hold a counter");

	works = survey.interrupts >= 0 && survey.silent < 0 && survey.state[PMU_TAKEN] < 0 &&
		survey.state[PMU_STOPPED] < 0;
	if (!guest)
		finding(doctor, "hypervisor", OK, "none was detected");
	else if (works)
		finding(doctor, "hypervisor", OK, "this is a guest, and it has a PMU");
	else
		finding(doctor, "hypervisor", LIMITED,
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
