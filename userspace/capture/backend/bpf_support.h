/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether the running kernel can take the BPF programs, and what they must be told of it. */
#ifndef CAPTURE_BACKEND_BPF_SUPPORT_H
#define CAPTURE_BACKEND_BPF_SUPPORT_H

#include <bpf/libbpf.h>

#include "base/error.h"

/* The analyser does not know that libbpf frees a skeleton. */
#ifdef __clang_analyzer__
#define bpf_object__destroy_skeleton free
#endif

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* libbpf has one printer for the whole process, which writes to standard error by default. */
libbpf_print_fn_t silence_libbpf(void);
void restore_libbpf_printer(libbpf_print_fn_t printer);

/* Has this process the capabilities to load a tracing program? */
bool bpf_is_permitted(void);

/* Checks privileges, BTF, lockdown, and that reading user memory cannot hang the kernel. */
int bpf_check_support(struct tracedec_error *err);

/* What the kernel's BTF says of it. The members are those of the settings. */
struct bpf_kernel_layout {
	s64 preempt_count_offset;
	s64 prog_active_offset;
	bool counts_irq_disabling;
	bool can_disable_preemption;
	bool switch_has_state;
};

struct bpf_kernel_layout bpf_kernel_layout(void);

#endif
