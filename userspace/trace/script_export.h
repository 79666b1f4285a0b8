/* SPDX-License-Identifier: GPL-2.0-only */
/* What our export adds to the text of "perf script". The exporter and the importer share it. */
#ifndef TRACE_SCRIPT_EXPORT_H
#define TRACE_SCRIPT_EXPORT_H

/* A comment in the header tells our export from perf's own text. */
#define SCRIPT_EXPORT_COMMENT "# exported by : tracedec"

#endif
