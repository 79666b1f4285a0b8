/* SPDX-License-Identifier: GPL-2.0-only */
/* The pprof export, for a caller that has a status of its own. */
#ifndef OUTPUT_EXPORT_PPROF_H
#define OUTPUT_EXPORT_PPROF_H

#include <tracedec/views.h>

/* As tracedec_export_pprof(). @status gives the time of day, and the warnings for the comments. */
int pprof_write(const struct tracedec_profile *profile, const struct tracedec_status *status,
		const struct tracedec_view_opts *opts, FILE *out, struct tracedec_error *err);

#endif
