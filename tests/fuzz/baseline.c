// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any bytes as a baseline, and as the name of a module and of a function. A finding that is written
 * to a baseline is known to whoever reads that.
 */
#include <stdlib.h>
#include <string.h>

#include "validate/baseline.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void write_and_read(const struct baseline *baseline)
{
	struct baseline copy = {};
	struct buffer text = {};

	baseline_format(baseline, &text);
	if (baseline_parse(&copy,
			   (struct strview){ (char *)text.data, (char *)text.data + text.size },
			   "copy", NULL))
		abort();
	array_for_each(entry, &baseline->entries)
		if (!baseline_find(&copy, entry))
			abort();
	baseline_free(&copy);
	buffer_free(&text);
}

static void as_file(const char *text, size_t size)
{
	struct tracedec_error err = {};
	struct baseline baseline = {};

	if (!baseline_parse(&baseline, (struct strview){ text, text + size }, "known", &err))
		write_and_read(&baseline);
	else if (!err.message[0] || strchr(err.message, '\n'))
		abort();
	baseline_free(&baseline);
}

static void as_names(const char *text, size_t size)
{
	char *name = strndup(text, size);
	const struct tracedec_baseline_entry finding = { "wrong-rule", "cfa", name, name };
	struct baseline baseline = {};
	struct baseline_entry entry;

	if (!baseline_entry_of(&baseline, &finding, &entry) ||
	    !array_push(&baseline.entries, entry))
		abort();
	write_and_read(&baseline);
	baseline_free(&baseline);
	free(name);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	as_file((const char *)data, size);
	as_names((const char *)data, size);
	return 0;
}
