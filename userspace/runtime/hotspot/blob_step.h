/* SPDX-License-Identifier: GPL-2.0-only */
/* The step from an address in a blob to its caller, by the frame size and the instructions. */
#ifndef RUNTIME_HOTSPOT_BLOB_STEP_H
#define RUNTIME_HOTSPOT_BLOB_STEP_H

#include "runtime/hotspot/code_blob.h"

/* The slot of each step here is SLOT_PC. */

/* Over a frame of @size bytes. With @fp_saved it ends in a frame record; else it is bare. */
struct managed_step step_by_size(const struct arch *arch, u32 size, bool fp_saved);

/* Over the record that the frame pointer points to. */
struct managed_step step_by_record(void);

/* From @pc, which is a return address unless it was @interrupted. It may be STEP_UNKNOWN. */
struct managed_step blob_step(struct jvm *jvm, const struct code_blob *blob, u64 pc,
			      bool interrupted);

/* Decodes the instruction at @offset in the code of a compiled method. */
bool nmethod_decode(const struct jvm *jvm, const struct code_blob *blob, u64 offset,
		    struct insn *insn);

static inline bool nmethod_in_prologue(const struct code_blob *blob, u64 offset)
{
	/* The offset is -1 in a blob that never has its frame. */
	return offset < min(blob->frame_complete, 256U);
}

#endif
