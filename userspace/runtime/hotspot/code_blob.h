/* SPDX-License-Identifier: GPL-2.0-only */
/* The blobs of HotSpot's code cache: compiled methods, which it calls nmethods, and stubs. */
#ifndef RUNTIME_HOTSPOT_CODE_BLOB_H
#define RUNTIME_HOTSPOT_CODE_BLOB_H

#include "runtime/hotspot/cookie.h"

/**
 * struct nmethod - copies of the parts of a compiled method
 * @method: the address of its Method
 * @code: its instructions
 * @pc_descs: its PcDescs, which lead from an address to a scope
 * @scopes: each tells a method, a bytecode index, and the scope that it was inlined into
 * @metadata: the addresses that the scopes refer to by index
 * @osr_entry: where on-stack replacement enters it, or 0
 * @stubs: where the stubs begin that follow its own instructions
 * @deopt_handlers: what deoptimisation puts in the place of a return address
 * @orig_pc_offset: from SP to where it then keeps the original
 */
struct nmethod {
	u64 method;
	struct cursor code;
	struct cursor pc_descs;
	struct cursor scopes;
	struct cursor metadata;
	u64 osr_entry;
	u64 stubs;
	u64 deopt_handlers[2];
	s32 orig_pc_offset;
};

/**
 * struct code_blob - one allocation in the code cache
 * @cookie: tells whether it is still there
 * @extent: all of it
 * @code: its instructions
 * @frame_size: in bytes, with the return address; 0 if it has no fixed frame
 * @frame_complete: the offset in @code from which it has that frame
 * @dead: it has been freed
 * @stub: its name, or NULL if it is a compiled method
 * @nmethod: if it is one
 */
struct code_blob {
	struct cookie cookie;
	struct address_range extent;
	struct address_range code;
	u32 frame_size;
	u32 frame_complete;
	bool dead;
	struct managed_function *stub;
	struct nmethod nmethod;
};

/* The blob whose instructions hold @address now, or NULL. */
struct code_blob *code_blob_at(struct jvm *jvm, u64 address);

#endif
