/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Asking the kernel for the function at one address, through BPF. An answer takes microseconds and
 * is never stale, where /proc/kallsyms takes a tenth of a second and can only be read whole.
 */
#ifndef CAPTURE_ASSETS_KERNEL_LOOKUP_H
#define CAPTURE_ASSETS_KERNEL_LOOKUP_H

#include "trace/record.h"

struct lookup_bpf;

/* NULL without the privilege for BPF, before Linux 5.13, and if the kernel hides its addresses. */
struct lookup_bpf *kernel_lookup_open(void);
void kernel_lookup_close(struct lookup_bpf *lookup);

/*
 * The strings last until the next call. False if the kernel has no name; it gives none to the code
 * that ftrace and kprobes make.
 */
bool kernel_lookup(struct lookup_bpf *lookup, u64 address, struct kernel_symbol_record *symbol);

/* Takes what the kernel prints for "%pS", and cuts it into the strings of @symbol. */
bool kernel_lookup_parse(char *text, u64 address, struct kernel_symbol_record *symbol);

#endif
