/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Checking one function against one table, by following its control flow.
 *
 * Each instruction is emulated once, on the first path that reaches it. Later paths only compare
 * their state with its rule. Some edges are assumptions: a call may not return, the targets of an
 * indirect jump are taken to be the code that nothing else reaches, and what is left after that
 * starts with the frame that its rule describes. A working function returns with its caller's SP,
 * so after an assumption a rule is blamed only if the emulated frame leads to such a return. Code
 * that returns with another SP is not called like a function, and its frame is not known.
 */
#ifndef VALIDATE_STATIC_FLOW_H
#define VALIDATE_STATIC_FLOW_H

#include "validate/static/edges.h"
#include "validate/static/frame.h"
#include "validate/static/insn_cache.h"
#include "validate/static/tables.h"

#define MAX_INDIRECT_JUMPS 8

struct flow_blame {
	u64 address;
	bool after_call; /* the address is a return address */
	struct blame blame;
};

enum path_certainty {
	PATH_CERTAIN, /* it comes from the entry */
	PATH_ASSUMED, /* likewise, but by an edge that may not exist */
	PATH_FROM_RULE, /* it started with the frame that a rule describes */
};

/* How a path came to its instruction. */
enum path_edge {
	EDGE_MOVES_FRAME, /* the last instruction changed something that the rule depends on */
	EDGE_PLAIN, /* it did not, so the compiler may have known that nothing follows it */
	EDGE_CALL, /* it is a call, which may not return */
};

struct flow_path {
	u64 address;
	const struct alternative *alternative; /* whose replacement it is in, or NULL */
	enum path_certainty certainty;
	enum path_edge edge;
	u64 wrong; /* as in struct frame_comparison, at the last instruction */
	bool overwritten; /* a store has hit the return address */
	struct emulation state;
};

/**
 * struct flow - the state of one worker; zero it, and set the first seven members for each function
 * @file: the binary
 * @symtab: its symbols
 * @alternatives: those of the binary
 * @insns: a cache for the machine of the binary
 * @table: the table to check
 * @instruction_set: the machine whose decoder reads the function
 * @described: the callee-saved registers to check
 * @unchecked: the result: why some of the function could not be checked, or NULL
 * @blames: the result: the wrong rules, also at the targets of jumps out of the function
 * @function: the function's rows
 * @others: the rows of functions that it jumps to
 * @code: its bytes, and what follows them
 * @byte_flags: BYTE_* for each byte
 * @nr_blames: how many of @blames have each cause
 * @paths: those that wait to be followed
 * @calls: calls that have landing pads
 * @jumps: the distinct frames at indirect jumps
 * @nr_jumps: entries in @jumps
 * @not_preserved: registers that the function returns changed, by a convention of its own
 * @changes_sp: it returns with another SP than it was entered with
 * @confirm_budget: instructions left for flow_confirm()
 * @failed: memory ran out
 */
struct flow {
	const struct elf_file *file;
	const struct symtab *symtab;
	const struct alternatives *alternatives;
	struct insn_cache *insns;
	const struct unwind_table *table;
	const struct arch *instruction_set;
	u64 described;
	const char *unchecked;
	ARRAY(struct flow_blame) blames;
	struct function_rows function;
	struct function_rows others[2];
	struct cursor code;
	ARRAY(u8) byte_flags;
	u32 nr_blames[NR_CAUSES];
	ARRAY(struct flow_path) paths;
	struct ranges calls;
	struct flow_path jumps[MAX_INDIRECT_JUMPS];
	unsigned int nr_jumps;
	u64 not_preserved;
	bool changes_sp;
	u64 confirm_budget;
	bool failed;
};

#define BYTE_STARTS_INSN BIT(0) /* an instruction that has been checked starts here */
#define BYTE_COVERED BIT(1) /* the byte is a part of such an instruction */
#define BYTE_STARTS_ALTERNATIVE BIT(2) /* the site of an alternative starts here */

/* Checks one of @flow->table->functions. Returns 0 or -ENOMEM. */
int flow_check(struct flow *flow, const struct range *function);
void flow_free(struct flow *flow);

/* The rows of the function that holds @address, in @flow->others[@slot] if need be; or NULL. */
const struct function_rows *flow_rows_at(struct flow *flow, u64 address, unsigned int slot);

/* Emulates an instruction that falls through, under @rule or NULL. Returns as emulate_insn(). */
u64 flow_emulate(struct emulation *state, const struct insn *insn, const struct rule *rule);

/* Compares the frame with the caller's, after the return @insn, or with NULL at a tail call. */
struct frame_comparison flow_compare_exit(const struct flow *flow, const struct emulation *state,
					  const struct insn *insn);

/* Emulates a call up to the first instruction of the callee. */
void flow_enter_call(struct emulation *state, const struct insn *insn);

/* What the code that follows says of an emulated frame. */
enum evidence {
	EVIDENCE_AGAINST, /* it returns with another SP than the caller's */
	EVIDENCE_NONE,
	EVIDENCE_TAIL_CALL, /* it leaves with the caller's SP, by a jump */
	EVIDENCE_RETURN, /* it returns with it, or joins checked code whose rule agrees */
};

/* Is @state the true frame at @address, although the rule there disagrees on @wrong? */
enum evidence flow_confirm(struct flow *flow, const struct emulation *state, u64 address,
			   u64 wrong);

#endif
