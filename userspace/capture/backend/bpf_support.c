// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/btf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arch/arch.h"
#include "capture/backend/bpf_support.h"
#include "capture/backend/bpf_usercopy.h"
#include "capture/privilege.h"

libbpf_print_fn_t silence_libbpf(void)
{
	return secure_getenv("TRACEDEC_BPF_LOG") ? NULL : libbpf_set_print(NULL);
}

void restore_libbpf_printer(libbpf_print_fn_t printer)
{
	if (printer)
		libbpf_set_print(printer);
}

bool bpf_is_permitted(void)
{
	return privilege_has(CAP_SYS_ADMIN) ||
	       (privilege_has(CAP_BPF) && privilege_has(CAP_PERFMON));
}

int bpf_check_support(struct tracedec_error *err)
{
	if (arch_of_host()->word_size < sizeof(u64))
		return fail(
			err, -EOPNOTSUPP,
			"the bpf back end needs a 64-bit kernel; load tracecap.ko, or use --backend perf");
	if (!bpf_is_permitted())
		return fail(err, -EPERM, "the bpf back end needs CAP_BPF and CAP_PERFMON; %s",
			    privilege_remedy());
	if (access(BTF_PATH, R_OK))
		return fail_errno(err, "the bpf back end needs BTF, and cannot read " BTF_PATH
				       ": %m; use a kernel with CONFIG_DEBUG_INFO_BTF, or load "
				       "tracecap.ko, or use --backend perf");
	if (privilege_locked_down())
		return fail(err, -EPERM,
			    "the bpf back end may not read kernel memory under confidentiality "
			    "lockdown; boot with lockdown=integrity, or use --backend perf");
	return bpf_usercopy_check(err);
}

/* From Linux 6.2 to 6.14 the count is a member of pcpu_hot, after the current task. */
#define PCPU_HOT_PREEMPT_COUNT 8

/* Returns the offset of a per-CPU variable, or -1. */
static s64 find_per_cpu(const struct btf *btf, const struct btf_type *section, const char *wanted)
{
	for (u32 i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *var = &btf_var_secinfos(section)[i];
		const struct btf_type *type = btf__type_by_id(btf, var->type);
		const char *name = type ? btf__name_by_offset(btf, type->name_off) : NULL;

		if (name && !strcmp(name, wanted))
			return var->offset;
	}
	return -1;
}

/*
 * bpf_preempt_disable() came with Linux 6.10, but until 6.15 no global function could be called after
 * it. The verifier has known since then which of them might sleep.
 */
static bool can_disable_preemption(const struct btf *btf)
{
	s32 id = btf ? btf__find_by_name_kind(btf, "bpf_subprog_info", BTF_KIND_STRUCT) : 0;
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (u32 i = 0; type && i < btf_vlen(type); i++) {
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), "might_sleep"))
			return true;
	}
	return false;
}

/* 9c2136be0878 ("sched/tracing: Append prev_state to tp args instead"), in 5.18 and in RHEL 9 */
static bool switch_has_state(const struct btf *btf)
{
	s32 id = btf ? btf__find_by_name_kind(btf, "btf_trace_sched_switch", BTF_KIND_TYPEDEF) : 0;
	const struct btf_type *pointer;

	if (id <= 0)
		return false;
	pointer = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	/* The probe's own data comes before the four arguments. */
	return btf_vlen(btf__type_by_id(btf, pointer->type)) == 1 + 4;
}

struct bpf_kernel_layout bpf_kernel_layout(void)
{
	struct btf *btf = btf__parse_raw(BTF_PATH);
	s32 id = btf ? btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC) : 0;
	const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;
	s64 queue = find_per_cpu(btf, section, "runqueues");
	s64 hot = find_per_cpu(btf, section, "pcpu_hot");
	s64 count = hot < 0 ? find_per_cpu(btf, section, "__preempt_count") :
			      hot + PCPU_HOT_PREEMPT_COUNT;
	s64 active = find_per_cpu(btf, section, "bpf_prog_active");
	struct bpf_kernel_layout layout = {
		.preempt_count_offset = queue < 0 || count < 0 ? 0 : count - queue,
		.prog_active_offset = queue < 0 || active < 0 ? 0 : active - queue,
		.counts_irq_disabling =
			find_per_cpu(btf, section, "local_interrupt_disable_state") >= 0,
		.can_disable_preemption = can_disable_preemption(btf),
		.switch_has_state = switch_has_state(btf),
	};

	btf__free(btf);
	return layout;
}
