/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * ORC, the x86-64 kernel's unwind table. A row is six bytes that tell how to find the caller's SP
 * and BP, and whether a return address or the registers of an interrupted context lie there. Rows
 * become the same rules as DWARF's.
 */
#ifndef IMAGE_RULES_ORC_H
#define IMAGE_RULES_ORC_H

#include "arch/arch.h"
#include "image/rules/rule.h"

#define ORC_ENTRY_SIZE 6
#define ORC_IP_SIZE 4
#define ORC_HEADER_SIZE 20

/* The numbers are those of the .tdc format. */
enum orc_format {
	ORC_FORMAT_UNKNOWN = 0,
	ORC_FORMAT_4_14 = 1,
	/* ffb1b4a41016 ("x86/unwind/orc: Add 'signal' field to ORC metadata") */
	ORC_FORMAT_6_3 = 2,
	ORC_FORMAT_6_4 = 3, /* fb799447ae29 ("x86,objtool: Split UNWIND_HINT_EMPTY in two") */
	ORC_FORMAT_7_1 = 4, /* 1735858caa4b ("objtool/x86: Reorder ORC register numbering") */
	NR_ORC_FORMATS
};

enum orc_type {
	ORC_UNDEFINED, /* objtool was told that the stack cannot be unwound here */
	ORC_END, /* there is no caller */
	ORC_CALL,
	ORC_REGS, /* a struct pt_regs lies at the CFA */
	ORC_IRET, /* only its last five words do, which the processor pushes */
	ORC_INVALID,
};

/* Room for any rule that a row yields. */
union orc_rule {
	struct rule rule;
	u8 room[sizeof(struct rule) + MAX_REGS * sizeof(struct rule_value)];
};

/* @header is the kernel's .orc_header, or NULL if it has none; @release is as in uname. */
enum orc_format orc_format(const u8 *header, const char *release);

/* Fills in @out for a call, registers or an iret frame; its function bounds are left 0. */
enum orc_type orc_rule(enum orc_format format, const u8 *entry, union orc_rule *out);

/* The address at which a row starts: its entry in .orc_unwind_ip, at @slot, is relative to itself. */
u64 orc_ip(const u8 *entry, u64 slot);

/* Counts the rows that start before @address. @slot is the kernel's address of @ips. */
size_t orc_rows_before(const u8 *ips, u64 slot, size_t count, u64 address);

#endif
