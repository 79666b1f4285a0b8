// SPDX-License-Identifier: GPL-2.0-only
#include "base/utf8.h"
#include "output/json.h"
#include "output/text.h"

static bool needs_escape(u32 code)
{
	return code == '"' || code == '\\' || code == '<' || utf8_is_control(code);
}

static void put_string(FILE *out, const char *text)
{
	const char *run = text;

	putc_unlocked('"', out);
	while (*text) {
		u32 code;
		size_t len = utf8_decode(text, &code);

		if (len && !needs_escape(code)) {
			text += len;
			continue;
		}
		fwrite_unlocked(run, 1, text - run, out);
		if (len && (code == '"' || code == '\\'))
			fprintf(out, "\\%c", (int)code);
		else
			fprintf(out, "\\u%04x", len ? code : 0xfffd);
		text += len ? len : 1;
		run = text;
	}
	fwrite_unlocked(run, 1, text - run, out);
	putc_unlocked('"', out);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	json->needs_comma = true;
	if (key) {
		put_string(json->out, key);
		putc_unlocked(':', json->out);
	}
}

static void put_punctuation(struct json *json, char character, bool needs_comma)
{
	putc_unlocked(character, json->out);
	json->needs_comma = needs_comma;
}

void json_object(struct json *json, const char *key)
{
	begin_value(json, key);
	put_punctuation(json, '{', false);
}

void json_object_end(struct json *json)
{
	put_punctuation(json, '}', true);
}

void json_array(struct json *json, const char *key)
{
	begin_value(json, key);
	put_punctuation(json, '[', false);
}

void json_array_end(struct json *json)
{
	put_punctuation(json, ']', true);
}

void json_newline(struct json *json)
{
	put_punctuation(json, '\n', false);
}

void json_string(struct json *json, const char *key, const char *value)
{
	begin_value(json, key);
	if (value)
		put_string(json->out, value);
	else
		fputs_unlocked("null", json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs_unlocked(value ? "true" : "false", json->out);
}

void json_u64(struct json *json, const char *key, u64 value)
{
	begin_value(json, key);
	text_number(json->out, value);
}

/* Writes the sign, and returns the magnitude. */
static u64 begin_signed(struct json *json, const char *key, s64 value)
{
	begin_value(json, key);
	if (value >= 0)
		return value;
	putc_unlocked('-', json->out);
	return -(u64)value;
}

void json_s64(struct json *json, const char *key, s64 value)
{
	text_number(json->out, begin_signed(json, key, value));
}

void json_decimal(struct json *json, const char *key, s64 value, unsigned int decimals)
{
	u64 rest = begin_signed(json, key, value), scale = 1;

	while (decimals--)
		scale *= 10;
	text_number(json->out, rest / scale);
	rest %= scale;
	if (rest)
		putc_unlocked('.', json->out);
	for (scale /= 10; rest && scale; scale /= 10) {
		putc_unlocked('0' + (int)(rest / scale), json->out);
		rest %= scale;
	}
}
