/* SPDX-License-Identifier: GPL-2.0-only */
/* What is known of one address in a blob: the step to the caller, and the methods that run. */
#ifndef RUNTIME_HOTSPOT_SITE_H
#define RUNTIME_HOTSPOT_SITE_H

#include "runtime/hotspot/code_blob.h"
#include "runtime/hotspot/method.h"

/* One Java frame of a compiled one. @method is NULL, and @line is 0, until @address has been read. */
struct scope {
	u64 address;
	struct java_method *method;
	u32 bci;
	u32 line;
};

/**
 * struct site - one address
 * @blob: holds it
 * @is_return: it can be a return address
 * @step: to the caller, without its slot; STEP_UNKNOWN if the blob does not tell
 * @nr_scopes: entries in @scopes; 0 in a stub
 * @scopes: innermost first
 */
struct site {
	struct code_blob *blob;
	bool is_return;
	u32 nr_scopes;
	struct managed_step step;
	struct scope scopes[];
};

struct site_entry {
	u64 pc;
	u64 interrupted;
	struct site *site;
};

/* @pc is a return address, unless the code was @interrupted there. NULL if it is in no blob. */
struct site *site_at(struct jvm *jvm, u64 pc, bool interrupted);

#endif
