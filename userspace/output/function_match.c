// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "output/function_match.h"

static bool is_qualifier(const char *text)
{
	return !*text || *text == '(' || starts_with(text, " [");
}

enum function_match function_match(const struct label *label, const char *wanted, size_t *size)
{
	const char *found = label->kind < LABEL_TEXT || label->kind == LABEL_GAP ?
				    strstr(label->name, wanted) :
				    NULL;
	const char *end;

	if (!found)
		return MATCH_NONE;
	for (end = found + strlen(wanted); !is_qualifier(end);)
		end++;
	/* These parentheses belong to the function that a lambda or a local class is in, or to a stub. */
	if (strstr(end, ")::") || strview_ends(strview_of(label->name), "@plt"))
		end = label->name + label->size;
	*size = end - label->name;
	return found == label->name && *size == strlen(wanted) ? MATCH_WHOLE : MATCH_PART;
}
