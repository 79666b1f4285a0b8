/* SPDX-License-Identifier: GPL-2.0-only */
/* The section of "--time runnable": how long threads waited for a CPU, and who had it meanwhile. */
#ifndef OUTPUT_REPORT_PRINT_DELAYS_H
#define OUTPUT_REPORT_PRINT_DELAYS_H

#include "output/json.h"
#include "output/view.h"
#include "profile/run_delays.h"

/* Prints nothing if there were no delays. */
void delays_print(FILE *out, const struct view *view, const struct tracedec_status *status,
		  const struct run_delays *delays);

/* Writes the member "delays". There must be one at least. */
void delays_json(struct json *json, const struct run_delays *delays);

#endif
