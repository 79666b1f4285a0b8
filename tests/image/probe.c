// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints what the image layer knows of addresses, for tests that compare that with binutils.
 *
 *	probe symbol|rule|lines|roles FILE [BUILD_ID [SYSROOT]] < addresses
 *
 * The first line is the state of the image, and then there is one for each hexadecimal address.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "image/store.h"
#include "runtime/runtime.h"

static int print_symbol(struct image *image, u64 address)
{
	struct symbol symbol;
	int ret = image_symbol(image, address, &symbol);

	if (ret > 0)
		printf("%" PRIx64 " %" PRIx64 " %s", symbol.start, symbol.size, symbol.name ?: "");
	return ret;
}

static void print_value(const char *name, const struct rule_value *value)
{
	printf(" %s=%s", name, value->load ? "*" : "");
	if (value->base == RULE_BASE_UNDEFINED)
		printf("u");
	else if (value->base == RULE_BASE_EXPRESSION)
		printf("exp");
	else if (value->base == RULE_BASE_CFA)
		printf("c%+d", value->offset);
	else
		printf("r%d%+d", value->base, value->offset);
}

static int print_rule(struct image *image, u64 address)
{
	const struct rule *rule;
	int ret = image_rule(image, address, &rule);

	if (ret <= 0)
		return ret;
	printf("start=%" PRIx64 " end=%" PRIx64 " origin=%d signal=%d", rule->function_start,
	       rule->function_end, rule->origin, rule->signal);
	print_value("cfa", &rule->cfa);
	print_value("ra", &rule->return_address);
	for (int i = 0; i < rule->nr_saved; i++) {
		char name[8];

		snprintf(name, sizeof(name), "r%d", rule->saved[i].reg);
		print_value(name, &rule->saved[i]);
	}
	return ret;
}

static int print_lines(struct image *image, u64 address)
{
	struct source_line lines[MAX_INLINE_DEPTH];
	int count = image_lines(image, address, lines, ARRAY_SIZE(lines));

	for (int i = 0; i < count; i++)
		printf("%s%s|%s|%u", i ? "\t" : "", lines[i].function ?: "", lines[i].file ?: "",
		       lines[i].line);
	return count;
}

static int print_roles(struct image *image, u64 address)
{
	printf("%s%s%s%s", image_is_entry(image, address) ? " entry" : "",
	       image_switches_stack(image, address) ? " switches" : "",
	       image_is_planted_return(image, address) ? " planted" : "",
	       image_is_injected(image, address) ? " injected" : "");
	return 0;
}

static int print_result(struct image *image, const char *query, u64 address)
{
	if (!strcmp(query, "symbol"))
		return print_symbol(image, address);
	if (!strcmp(query, "rule"))
		return print_rule(image, address);
	if (!strcmp(query, "lines"))
		return print_lines(image, address);
	return print_roles(image, address);
}

int main(int argc, char **argv)
{
	static const char *const states[] = { "untried", "loaded", "missing", "mismatch",
					      "damaged" };
	struct image_store *store =
		image_store_new(argc > 4 ? argv[4] : NULL, runtime_open_function_table);
	struct file_id id = { .path = argc > 2 ? argv[2] : "" };
	struct image *image;
	char line[32];
	int ret;

	for (const char *hex = argc > 3 ? argv[3] : ""; hex[0] && hex[1]; hex += 2)
		id.build_id[id.build_id_size++] = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	image = store ? image_store_get(store, &id) : NULL;
	ret = image ? image_machine(image) : -1;
	if (ret >= 0)
		puts(states[image_state(image)]);
	while (ret >= 0 && fgets(line, sizeof(line), stdin)) {
		ret = print_result(image, argv[1], strtoull(line, NULL, 16));
		putchar('\n');
	}
	image_store_free(store);
	return ret < 0;
}
