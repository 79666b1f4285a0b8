/* SPDX-License-Identifier: GPL-2.0-only */
/* Warnings that an importer adds to the health report. */
#ifndef IMPORT_NOTE_H
#define IMPORT_NOTE_H

#include "trace/whole.h"

int put_note(struct record_sink *sink, struct tracedec_error *err, const char *code,
	     const char *format, ...) __printf(4, 5);

#endif
