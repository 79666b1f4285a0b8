// SPDX-License-Identifier: GPL-2.0-only
/* The meaning of a row follows unwind_next_frame() in arch/x86/kernel/unwind_orc.c. */
#include <stdlib.h>

#include "base/cursor.h"
#include "base/hex.h"
#include "image/rules/orc.h"

/* As they were numbered before Linux 7.1. */
enum {
	ORC_REG_UNDEFINED,
	ORC_REG_PREV_SP,
	ORC_REG_DX,
	ORC_REG_DI,
	ORC_REG_BP,
	ORC_REG_SP,
	ORC_REG_R10,
	ORC_REG_R13,
	ORC_REG_BP_INDIRECT,
	ORC_REG_SP_INDIRECT,
	ORC_REG_AX,
	NR_ORC_REGS
};

static const u8 regs_since_7_1[NR_ORC_REGS] = {
	ORC_REG_UNDEFINED, ORC_REG_AX,		ORC_REG_DX,	     ORC_REG_SP,
	ORC_REG_BP,	   ORC_REG_DI,		ORC_REG_R10,	     ORC_REG_R13,
	ORC_REG_PREV_SP,   ORC_REG_SP_INDIRECT, ORC_REG_BP_INDIRECT,
};

/* What scripts/orc_hash.sh makes of each version of orc_types.h. */
static const struct {
	const char *hash;
	enum orc_format format;
} headers[] = {
	{ "db84aed4103b31dd51e017f8f79783ca985c2c51", ORC_FORMAT_6_3 },
	{ "fe5d32bf581bd63b2ca9a5c65ba5a625eab3fe24", ORC_FORMAT_6_4 },
	{ "edfa4d15552fdd2e1d56679728416379f2fe4534", ORC_FORMAT_6_4 }, /* with ORC_REG_AX added */
	{ "137c36ad7627c4dd55932176bb0ecdbd5041fc82", ORC_FORMAT_7_1 },
};

#define DWARF_BP 6
#define DWARF_SP 7
#define WORD 8

/* struct pt_regs starts with these, by DWARF number; then come orig_ax and the iret frame. */
static const u8 pt_regs[] = { 15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5 };

#define IRET_FRAME (16 * WORD)
#define IRET_SP (3 * WORD)

enum orc_format orc_format(const u8 *header, const char *release)
{
	char hash[2 * ORC_HEADER_SIZE + 1];
	char *rest;
	long major = strtol(release, &rest, 10);
	long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;

	hex_format(hash, header, header ? ORC_HEADER_SIZE : 0);
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		if (!strcmp(hash, headers[i].hash))
			return headers[i].format;
	/* Red Hat's 5.14 took the newer formats without the header, so its version says nothing. */
	if (header || major < 4 || major > 6 || (major == 6 && minor > 3) ||
	    strstr(release, ".el9"))
		return ORC_FORMAT_UNKNOWN;
	return major == 6 && minor == 3 ? ORC_FORMAT_6_3 : ORC_FORMAT_4_14;
}

u64 orc_ip(const u8 *entry, u64 slot)
{
	struct cursor cur = cursor_over(entry, ORC_IP_SIZE);

	return slot + (s32)cursor_u32(&cur);
}

size_t orc_rows_before(const u8 *ips, u64 slot, size_t count, u64 address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (orc_ip(ips + middle * ORC_IP_SIZE, slot + middle * ORC_IP_SIZE) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static enum orc_type type_of(enum orc_format format, u8 flags, u8 sp_reg, bool *signal)
{
	enum orc_type type = ORC_CALL + (flags & 3);
	bool end;

	switch (format) {
	case ORC_FORMAT_7_1:
	case ORC_FORMAT_6_4:
		*signal = flags & BIT(3);
		return min(flags & 7, ORC_INVALID);
	case ORC_FORMAT_6_3:
		*signal = flags & BIT(2);
		end = flags & BIT(3);
		break;
	case ORC_FORMAT_4_14:
		*signal = type != ORC_CALL;
		end = flags & BIT(2);
		break;
	default:
		return ORC_INVALID;
	}
	if (sp_reg == ORC_REG_UNDEFINED)
		return end ? ORC_END : ORC_UNDEFINED;
	return type;
}

static u8 reg_of(enum orc_format format, u8 number)
{
	return format == ORC_FORMAT_7_1 && number < NR_ORC_REGS ? regs_since_7_1[number] : number;
}

static struct rule_value saved_at(u8 reg, u8 base, s32 offset)
{
	return (struct rule_value){ .reg = reg, .base = base, .load = true, .offset = offset };
}

enum orc_type orc_rule(enum orc_format format, const u8 *entry, union orc_rule *out)
{
	static const u8 dwarf_numbers[NR_ORC_REGS] = {
		[ORC_REG_AX] = 0,
		[ORC_REG_DX] = 1,
		[ORC_REG_DI] = 5,
		[ORC_REG_BP] = DWARF_BP,
		[ORC_REG_SP] = DWARF_SP,
		[ORC_REG_R10] = 10,
		[ORC_REG_R13] = 13,
		[ORC_REG_BP_INDIRECT] = DWARF_BP,
		[ORC_REG_SP_INDIRECT] = DWARF_SP,
	};
	struct cursor cur = cursor_over(entry, ORC_ENTRY_SIZE);
	s16 sp_offset = (s16)cursor_u16(&cur), bp_offset = (s16)cursor_u16(&cur);
	u8 regs = cursor_u8(&cur);
	u8 sp_reg = reg_of(format, regs & 15), bp_reg = reg_of(format, regs >> 4);
	struct rule *rule = &out->rule;
	enum orc_type type;
	s32 frame = 0;

	*rule = (struct rule){ .origin = RULE_ORC };
	type = type_of(format, cursor_u8(&cur), sp_reg, &rule->signal);
	if (type == ORC_UNDEFINED || type == ORC_END || type == ORC_INVALID)
		return type;
	if (sp_reg < ORC_REG_DX || sp_reg >= NR_ORC_REGS ||
	    (bp_reg > ORC_REG_PREV_SP && bp_reg != ORC_REG_BP))
		return ORC_INVALID;

	rule->cfa = (struct rule_value){ .base = dwarf_numbers[sp_reg],
					 .load = sp_reg == ORC_REG_BP_INDIRECT ||
						 sp_reg == ORC_REG_SP_INDIRECT };
	/* After a switch of stacks the offset counts from the saved SP, which is taken as the CFA. */
	if (sp_reg == ORC_REG_SP_INDIRECT)
		frame = sp_offset;
	else if (sp_reg == ORC_REG_SP || sp_reg == ORC_REG_BP || sp_reg == ORC_REG_BP_INDIRECT)
		rule->cfa.offset = sp_offset;

	if (type == ORC_CALL) {
		rule->return_address = saved_at(0, RULE_BASE_CFA, frame - WORD);
		if (frame)
			rule->saved[rule->nr_saved++] = (struct rule_value){ .reg = DWARF_SP,
									     .base = RULE_BASE_CFA,
									     .offset = frame };
	} else {
		s32 iret = frame + (type == ORC_REGS ? IRET_FRAME : 0);

		rule->return_address = saved_at(0, RULE_BASE_CFA, iret);
		rule->saved[rule->nr_saved++] = saved_at(DWARF_SP, RULE_BASE_CFA, iret + IRET_SP);
	}
	for (u8 slot = 0; type == ORC_REGS && slot < ARRAY_SIZE(pt_regs); slot++)
		if (pt_regs[slot] != DWARF_BP || bp_reg == ORC_REG_UNDEFINED)
			rule->saved[rule->nr_saved++] =
				saved_at(pt_regs[slot], RULE_BASE_CFA, frame + slot * WORD);
	if (bp_reg == ORC_REG_PREV_SP)
		rule->saved[rule->nr_saved++] =
			saved_at(DWARF_BP, RULE_BASE_CFA, frame + bp_offset);
	else if (bp_reg == ORC_REG_BP)
		rule->saved[rule->nr_saved++] = saved_at(DWARF_BP, DWARF_BP, bp_offset);
	return type;
}
