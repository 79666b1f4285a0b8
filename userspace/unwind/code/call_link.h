/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a call can have led to the frame below it. A stack is full of return addresses of calls
 * that have returned, and most of them are told from the real one by where their call goes.
 */
#ifndef UNWIND_CODE_CALL_LINK_H
#define UNWIND_CODE_CALL_LINK_H

#include "unwind/pc_info.h"

enum call_link {
	LINK_REFUTED, /* the call is direct, and no jump leads from its target to the callee */
	LINK_POSSIBLE, /* the call or a jump after it is indirect, or the code is not at hand */
	LINK_PROVED, /* the call enters the callee, or a function that jumps to it */
};

/* @caller is the last byte of a call, and @callee any address in the frame below. */
enum call_link call_link(struct pc_cache *cache, struct pc_info *caller, struct pc_info *callee);

/* Does the function of @caller call the function of @callee by name, from any place? */
bool calls_by_name(struct pc_cache *cache, struct pc_info *caller, struct pc_info *callee);

struct table named_call_table(void);

#endif
