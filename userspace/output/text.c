// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <tracedec/text.h>

#include "base/multiply_divide.h"
#include "base/utf8.h"
#include "output/text.h"

#define ESCAPE_WIDTH 4
#define ELLIPSIS "..."

/* One character of a name, or one byte of it, as it is shown. */
struct glyph {
	char bytes[4];
	u8 size;
	u8 width;
};

void tracedec_sanitize(char *text)
{
	utf8_sanitize(text);
}

void tracedec_tame(char *text)
{
	tracedec_sanitize(text);
}

static struct glyph next_glyph(const char **name)
{
	static const char hex[] = "0123456789abcdef";
	struct glyph glyph;
	u32 code;
	u8 byte;

	glyph.size = utf8_decode(*name, &code);
	if (glyph.size && !utf8_is_control(code)) {
		memcpy(glyph.bytes, *name, glyph.size);
		glyph.width = utf8_width(code);
		*name += glyph.size;
		return glyph;
	}
	/* The remaining bytes of a long control are invalid alone, so they come here too. */
	byte = *(*name)++;
	return (struct glyph){ { '\\', 'x', hex[byte >> 4], hex[byte & 15] },
			       ESCAPE_WIDTH,
			       ESCAPE_WIDTH };
}

/* Prints as much as fits in @limit columns, and returns how many it took. */
static size_t print_up_to(FILE *out, const char *name, size_t limit)
{
	size_t width = 0;

	while (*name) {
		struct glyph glyph = next_glyph(&name);

		if (glyph.width > limit - width)
			break;
		fwrite_unlocked(glyph.bytes, 1, glyph.size, out);
		width += glyph.width;
	}
	return width;
}

size_t text_print(FILE *out, const char *name)
{
	return print_up_to(out, name, SIZE_MAX);
}

size_t text_width(const char *name)
{
	size_t width = 0;

	while (*name)
		width += next_glyph(&name).width;
	return width;
}

size_t text_print_cut(FILE *out, const char *name, size_t width)
{
	if (text_width(name) <= width)
		return text_print(out, name);
	width = print_up_to(out, name, width - strlen(ELLIPSIS));
	fputs(ELLIPSIS, out);
	return width + strlen(ELLIPSIS);
}

void text_print_fitted(FILE *out, const char *name, size_t width)
{
	fprintf(out, "%*s", (int)(width - text_print_cut(out, name, width)), "");
}

void text_append(struct buffer *buf, const char *name)
{
	for (;;) {
		size_t plain = 0;
		struct glyph glyph;

		while ((u8)name[plain] >= ' ' && (u8)name[plain] <= '~')
			plain++;
		buffer_append(buf, name, plain);
		name += plain;
		if (!*name)
			return;
		glyph = next_glyph(&name);
		buffer_append(buf, glyph.bytes, glyph.size);
	}
}

void text_append_folded(struct buffer *buf, const char *name)
{
	size_t start = buf->size;

	text_append(buf, name);
	for (size_t i = start; i < buf->size; i++) {
		if (buf->data[i] == ';')
			buf->data[i] = ':';
	}
}

void text_number(FILE *out, u64 value)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	fwrite_unlocked(digits + start, 1, sizeof(digits) - start, out);
}

struct number_text text_count(u64 value)
{
	struct number_text number;
	char digits[24], *to = number.text;
	int count = snprintf(digits, sizeof(digits), "%" PRIu64, value);

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = 0;
	return number;
}

struct number_text text_duration(u64 ns)
{
	static const char *const units[] = { "us", "ms", "s" };
	u64 scale = NSEC_PER_USEC, hundredths;
	struct number_text number;
	size_t unit = 0;

	if (ns < NSEC_PER_USEC) {
		snprintf(number.text, sizeof(number.text), ns ? "%u ns" : "0", (unsigned int)ns);
		return number;
	}
	for (; unit + 1 < ARRAY_SIZE(units) && ns >= scale * 1000; unit++)
		scale *= 1000;
	hundredths = (ns / (scale / 200) + 1) / 2;
	snprintf(number.text, sizeof(number.text), "%" PRIu64 ".%02u %s", hundredths / 100,
		 (unsigned int)(hundredths % 100), units[unit]);
	return number;
}

struct number_text text_percent(u64 part, u64 whole)
{
	u64 tenths = whole ? (multiply_divide(part, 2000, whole) + 1) / 2 : 0;
	struct number_text number;

	if (part && whole && !tenths)
		return (struct number_text){ "<0.1%" };
	if (part < whole && tenths == 1000)
		tenths--;
	snprintf(number.text, sizeof(number.text), "%" PRIu64 ".%u%%", tenths / 10,
		 (unsigned int)(tenths % 10));
	return number;
}

int text_flush(FILE *out, struct tracedec_error *err)
{
	if (fflush(out) || ferror(out))
		return fail_errno(err, "cannot write the output: %m");
	return 0;
}
