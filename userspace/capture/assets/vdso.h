/* SPDX-License-Identifier: GPL-2.0-only */
/* The vDSO, which has no file. A kernel has one for 64-bit processes and one for 32-bit ones. */
#ifndef CAPTURE_ASSETS_VDSO_H
#define CAPTURE_ASSETS_VDSO_H

#include "trace/record.h"

/* Zero it. A path is NULL until the trace has that vDSO. */
struct vdsos {
	struct file_id own;
	struct file_id other;
};

/* Names the vDSO that @map maps, and first saves it to @sink at @time if it is new. */
int vdso_identify(struct vdsos *vdsos, struct record *map, u64 time, struct record_sink *sink,
		  struct tracedec_error *err);

#endif
