/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Choosing between the frames of a managed language and those of its runtime, as --frames asks.
 * The symbolizer lists both kinds, and this filter runs just before a stack is interned.
 */
#ifndef SYMBOLIZE_FRAME_FILTER_H
#define SYMBOLIZE_FRAME_FILTER_H

#include <tracedec/session.h>

#include "base/types.h"

/*
 * Removes frames in place, and returns how many are left. @frames are leaf first. A gap stays only
 * between two frames that stay.
 */
size_t filter_frames(const struct tracedec_frame **frames, size_t count, enum tracedec_frames mode);

#endif
