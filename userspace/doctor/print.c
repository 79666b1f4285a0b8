// SPDX-License-Identifier: GPL-2.0-only
/* What the doctor found, as text and as JSON. */
#include <tracedec/doctor.h>

#include "output/json.h"
#include "output/text.h"

static const char *const status_names[] = {
	[TRACEDEC_CHECK_OK] = "ok",
	[TRACEDEC_CHECK_LIMITED] = "limited",
	[TRACEDEC_CHECK_FAULT] = "fault",
};

static void print_json(const struct tracedec_diagnosis *diagnosis, FILE *out)
{
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_u64(&json, "version", 1);
	json_string(&json, "backend", diagnosis->backend);
	json_string(&json, "event", diagnosis->event);
	json_u64(&json, "faults", diagnosis->nr_faults);
	json_array(&json, "checks");
	for (size_t i = 0; i < diagnosis->nr_checks; i++) {
		json_object(&json, NULL);
		json_string(&json, "name", diagnosis->checks[i]->name);
		json_string(&json, "status", status_names[diagnosis->checks[i]->status]);
		json_string(&json, "message", diagnosis->checks[i]->message);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_object_end(&json);
	json_newline(&json);
}

static void print_text(const struct tracedec_diagnosis *diagnosis, FILE *out)
{
	for (size_t i = 0; i < diagnosis->nr_checks; i++) {
		const struct tracedec_check *check = diagnosis->checks[i];

		fprintf(out, "%-8s %-20s ", status_names[check->status], check->name);
		text_print(out, check->message);
		fputc('\n', out);
	}
	fprintf(out, "\n%zu fault%s. ", diagnosis->nr_faults, diagnosis->nr_faults == 1 ? "" : "s");
	if (diagnosis->backend)
		fprintf(out, "Recording works, with the %s back end and the event %s.\n",
			diagnosis->backend, diagnosis->event);
	else
		fputs("Nothing can be recorded.\n", out);
}

int tracedec_diagnosis_print(const struct tracedec_diagnosis *diagnosis, uint32_t flags, FILE *out,
			     struct tracedec_error *err)
{
	if (flags & ~TRACEDEC_DIAGNOSIS_JSON)
		return fail(err, -EINVAL, "a flag needs a newer libtracedec than this one");
	if (flags & TRACEDEC_DIAGNOSIS_JSON)
		print_json(diagnosis, out);
	else
		print_text(diagnosis, out);
	return text_flush(out, err);
}
