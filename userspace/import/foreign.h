/* SPDX-License-Identifier: GPL-2.0-only */
/* Files that people take for a trace, and what to tell them. */
#ifndef IMPORT_FOREIGN_H
#define IMPORT_FOREIGN_H

#include "base/error.h"
#include "base/strview.h"

/* Fails if @start is that of a known kind of file that we do not read, and else returns 0. */
int foreign_refuse_known(const char *path, struct strview start, struct tracedec_error *err);

/* Fails with the best that can be said of a file in which no event was found. */
int foreign_refuse(const char *path, struct strview start, struct tracedec_error *err);

#endif
