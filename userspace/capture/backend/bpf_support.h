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

/* Takes the strings of "uname -r" and "uname -v". */
bool bpf_kernel_is_safe(const char *release, const char *version);

/* libbpf has one printer for the whole process, which writes to standard error by default. */
libbpf_print_fn_t silence_libbpf(void);
void restore_libbpf_printer(libbpf_print_fn_t printer);

/* Has this process the capabilities to load a tracing program? */
bool bpf_is_permitted(void);

/* Checks privileges, BTF, lockdown and the kernel's version. */
int bpf_check_support(struct tracedec_error *err);

/* What the kernel's BTF says of its per-CPU variables. The members are those of the settings. */
struct bpf_kernel_layout {
	s64 preempt_count_offset;
	s64 prog_active_offset;
	bool counts_irq_disabling;
	bool can_disable_preemption;
};

struct bpf_kernel_layout bpf_kernel_layout(void);

#endif
