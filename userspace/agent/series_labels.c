// SPDX-License-Identifier: GPL-2.0-only
#include <sys/utsname.h>
#include <unistr.h>

#include "agent/protocols/protocol.h"
#include "base/strview.h"
#include "output/text.h"

/* Pyroscope takes 30, among which are the name, the service and the labels of samples. */
#define MAX_LABELS 24
#define MAX_LABEL_SIZE 1024
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool has_key(const struct series_labels *labels, const char *key)
{
	array_for_each(label, &labels->all) {
		if (!strcmp(label->key, key))
			return true;
	}
	return false;
}

static bool is_valid_key(const char *key, const struct protocol *protocol)
{
	const char *allowed =
		strchr(protocol->service_key, '.') ? KEY_CHARACTERS "." : KEY_CHARACTERS;

	return *key && !is_digit(*key) && !starts_with(key, "__") && !key[strspn(key, allowed)];
}

static int add_label(struct series_labels *labels, const char *text,
		     const struct protocol *protocol, struct tracedec_error *err)
{
	const char *equals = strchr(text, '=');
	struct series_label label;
	bool is_service;

	if (!equals || !equals[1] || strlen(text) > MAX_LABEL_SIZE ||
	    u8_check((const u8 *)text, strlen(text)))
		return fail(err, -EINVAL,
			    "--label takes KEY=VALUE, in at most %d bytes of UTF-8, not \"%.100s\"",
			    MAX_LABEL_SIZE, text);
	label = (struct series_label){ arena_copy(&labels->text, text, equals - text), equals + 1 };
	if (!label.key)
		return fail_memory(err);
	if (!is_valid_key(label.key, protocol))
		return fail(
			err, -EINVAL,
			"the key of the label \"%.100s\" must be letters, digits and underscores, and start with neither a digit nor two underscores",
			text);
	is_service = !strcmp(label.key, protocol->service_key);
	if (is_service ? !!labels->service : has_key(labels, label.key))
		return fail(err, -EINVAL, "the label %s is given twice", label.key);
	if (is_service)
		labels->service = label.value;
	return is_service || array_push(&labels->all, label) ? 0 : fail_memory(err);
}

static bool add_host(struct series_labels *labels, const char *key)
{
	struct series_label label = { .key = key };
	struct utsname names = {};
	struct buffer text = {};

	uname(&names);
	text_append(&text, names.nodename[0] ? names.nodename : "unknown");
	label.value = text.failed ? NULL : arena_copy(&labels->text, text.data, text.size);
	buffer_free(&text);
	return label.value && array_push(&labels->all, label);
}

int series_labels_init(struct series_labels *labels, const char *const *given,
		       const struct protocol *protocol, struct tracedec_error *err)
{
	int ret = 0;

	for (; !ret && given && *given; given++)
		ret = add_label(labels, *given, protocol, err);
	if (!ret && !has_key(labels, protocol->host_key) && !add_host(labels, protocol->host_key))
		return fail_memory(err);
	if (!ret && labels->all.count > MAX_LABELS)
		return fail(err, -EINVAL, "a store takes at most %d labels beside the host",
			    MAX_LABELS - 1);
	return ret;
}

void series_labels_free(struct series_labels *labels)
{
	array_free(&labels->all);
	arena_free(&labels->text);
}
