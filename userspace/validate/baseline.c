// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "output/text.h"
#include "validate/advice.h"
#include "validate/baseline.h"

#define HEADING "# Known findings of tracedec validate: KIND CAUSE MODULE FUNCTION"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_FILE_SIZE (256 * MIB)
#define READ_SIZE (64 * KIB)
#define DIGITS "0123456789"

void baseline_free(struct baseline *baseline)
{
	array_free(&baseline->entries);
	arena_free(&baseline->arena);
}

static const char *copy_view(struct baseline *baseline, struct strview view)
{
	return arena_copy(&baseline->arena, view.start ?: "", strview_size(view));
}

static struct strview view_of_buffer(const struct buffer *buf)
{
	const char *start = buf->size ? (const char *)buf->data : "";

	return (struct strview){ start, start + buf->size };
}

/* libz.so.1.2.13 and libz-1.2.so become libz.so, and vmlinux-6.1.0-9 becomes vmlinux. */
static const char *stable_module(struct baseline *baseline, struct strview name)
{
	const char *suffix = strview_find_last(name, ".so"), *stable;
	struct strview version = { suffix ? suffix + strlen(".so") : name.end, name.end };
	struct buffer text = {};

	strview_skip_any(&version, "." DIGITS);
	if (strview_starts(name, "vmlinux-")) {
		name = strview_of("vmlinux");
	} else if (suffix && !strview_size(version)) {
		struct strview stem = { name.start, suffix };

		do {
			name.end = stem.end;
			strview_chop_any(&stem, "." DIGITS);
		} while (strview_chop(&stem, "-"));
	}
	buffer_append(&text, name.start, strview_size(name));
	if (suffix && !strview_size(version))
		buffer_printf(&text, ".so");
	stable = text.failed ? NULL : copy_view(baseline, view_of_buffer(&text));
	buffer_free(&text);
	return stable;
}

/* Drops the symbol version, and the suffixes of the clones and parts that compilers make. */
static const char *stable_function(struct baseline *baseline, struct strview name)
{
	static const char *const suffixes[] = { " [clone ", ".cold",	  ".constprop.", ".isra.",
						".part.",   ".lto_priv.", ".llvm.",	 ".__uniq.",
						"@@",	    "@GLIBC_" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strview_find(name, suffixes[i]);

		if (found && found > name.start)
			name.end = found;
	}
	return copy_view(baseline, strview_trim(name));
}

/* Escapes what would end the line or the word. */
static struct strview escape(struct buffer *out, const char *name, bool is_word)
{
	struct buffer text = {};

	text_append(&text, *name ? name : "?");
	for (size_t i = 0; i < text.size; i++) {
		if (text.data[i] == ' ' && (is_word || !i || i + 1 == text.size))
			buffer_printf(out, "\\x20");
		else
			buffer_byte(out, text.data[i]);
	}
	out->failed |= text.failed;
	buffer_free(&text);
	return view_of_buffer(out);
}

bool baseline_entry_of(struct baseline *baseline, const struct tracedec_baseline_entry *finding,
		       struct baseline_entry *entry)
{
	struct buffer module = {}, function = {};
	bool ok;

	*entry = (struct baseline_entry){ .public = *finding, .comment = "" };
	entry->public.module = stable_module(baseline, escape(&module, finding->module, true));
	entry->public.function =
		stable_function(baseline, escape(&function, finding->function, false));
	ok = entry->public.module && entry->public.function && !module.failed && !function.failed;
	buffer_free(&module);
	buffer_free(&function);
	return ok;
}

static int order_entries(const void *first, const void *second)
{
	const struct tracedec_baseline_entry *a = first, *b = second;

	return strcmp(a->module, b->module)		?:
		       strcmp(a->function, b->function) ?:
							  strcmp(a->cause, b->cause);
}

void baseline_sort(struct baseline *baseline)
{
	struct baseline_entry *entries = baseline->entries.items;
	size_t kept = 0;

	array_sort(&baseline->entries, order_entries);
	array_for_each(entry, &baseline->entries) {
		if (!kept || order_entries(&entries[kept - 1], entry))
			entries[kept++] = *entry;
		else if (*entry->comment)
			entries[kept - 1].comment = entry->comment;
	}
	baseline->entries.count = kept;
}

struct baseline_entry *baseline_find(const struct baseline *baseline,
				     const struct baseline_entry *entry)
{
	if (!baseline->entries.count)
		return NULL;
	return bsearch(entry, baseline->entries.items, baseline->entries.count, sizeof(*entry),
		       order_entries);
}

/* Returns -EINVAL and sets @why if the line is no entry. */
static int parse_entry(struct baseline *baseline, struct strview line, const struct buffer *comment,
		       const char **why)
{
	struct strview kind = strview_take_word(&line), cause = strview_take_word(&line),
		       module = strview_take_word(&line);
	struct baseline_entry entry = {
		.public = { .cause = copy_view(baseline, cause),
			    .module = stable_module(baseline, module),
			    .function = stable_function(baseline, strview_trim(line)) },
		.comment = copy_view(baseline, view_of_buffer(comment)),
	};
	enum finding_kind known;

	if (!entry.public.cause || !entry.public.module || !entry.public.function ||
	    !entry.comment || comment->failed)
		return -ENOMEM;
	known = advice_kind_of_cause(entry.public.cause);
	if (!*entry.public.function)
		*why = "it has fewer than four words";
	else if (known == NR_FINDING_KINDS)
		*why = "its second word is no cause of a finding";
	else if (!strview_is(kind, advice_kind_name(known)))
		*why = "its first word is not the kind of finding that has this cause";
	if (*why)
		return -EINVAL;
	entry.public.kind = advice_kind_name(known);
	return array_push(&baseline->entries, entry) ? 0 : -ENOMEM;
}

int baseline_parse(struct baseline *baseline, struct strview text, const char *path,
		   struct tracedec_error *err)
{
	struct buffer comment = {};
	const char *why = NULL;
	size_t number = 0;
	int ret = 0;

	if (strview_size(text) && memchr(text.start, '\0', strview_size(text)))
		return fail(
			err, -EINVAL,
			"%s is no baseline, since it is not UTF-8 text; --write-baseline makes one",
			path);
	strview_skip(&text, BYTE_ORDER_MARK);
	while (!ret && strview_size(text)) {
		struct strview line = strview_trim(strview_take_line(&text));

		number++;
		if (!strview_size(line) || strview_is(line, HEADING))
			continue;
		if (*line.start == '#') {
			buffer_append(&comment, line.start, strview_size(line));
			buffer_byte(&comment, '\n');
			continue;
		}
		ret = parse_entry(baseline, line, &comment, &why);
		buffer_clear(&comment);
	}
	buffer_free(&comment);
	baseline_sort(baseline);
	if (why)
		return fail(
			err, ret,
			"%s:%zu: this line of the baseline is not KIND CAUSE MODULE FUNCTION: %s",
			path, number, why);
	return ret ? fail_memory(err) : 0;
}

static int read_all(FILE *file, struct buffer *text)
{
	while (!feof(file)) {
		void *to = buffer_reserve(text, READ_SIZE);

		if (!to)
			return -ENOMEM;
		text->size += fread(to, 1, READ_SIZE, file);
		if (ferror(file))
			return -errno;
		if (text->size > MAX_FILE_SIZE)
			return -EFBIG;
	}
	return 0;
}

int baseline_read(struct baseline *baseline, const char *path, struct tracedec_error *err)
{
	FILE *file = fopen(path, "re");
	struct buffer text = {};
	int ret;

	if (!file)
		return fail_errno(
			err, "cannot open the baseline %s: %m; --write-baseline makes one", path);
	ret = read_all(file, &text);
	fclose(file);
	if (ret)
		ret = fail(err, ret, "cannot read the baseline %s: %m", path);
	else
		ret = baseline_parse(baseline, view_of_buffer(&text), path, err);
	buffer_free(&text);
	return ret;
}

void baseline_format(const struct baseline *baseline, struct buffer *out)
{
	buffer_printf(out, HEADING "\n");
	array_for_each(entry, &baseline->entries)
		buffer_printf(out, "%s%s %s %s %s\n", entry->comment, entry->public.kind,
			      entry->public.cause, entry->public.module, entry->public.function);
}

static int write_file(const char *path, int flags, const struct buffer *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0666), ret;

	if (fd < 0)
		return -errno;
	ret = io_write(fd, text->data, text->size);
	return close(fd) && !ret ? -errno : ret;
}

static int replace_file(const char *path, const struct buffer *text)
{
	char *temporary;
	int ret;

	if (asprintf(&temporary, "%s.%d.tmp", path, getpid()) < 0)
		return -ENOMEM;
	ret = write_file(temporary, O_CREAT | O_EXCL, text);
	if (!ret && rename(temporary, path))
		ret = -errno;
	if (ret && ret != -EEXIST)
		unlink(temporary);
	free(temporary);
	return ret;
}

int baseline_write(const struct baseline *baseline, const char *path, struct tracedec_error *err)
{
	struct buffer text = {};
	struct stat st;
	int ret;

	baseline_format(baseline, &text);
	if (text.failed)
		ret = -ENOMEM;
	else if (!lstat(path, &st) && !S_ISREG(st.st_mode))
		ret = write_file(path, O_TRUNC, &text);
	else
		ret = replace_file(path, &text);
	buffer_free(&text);
	return ret ? fail(err, ret, "cannot write the baseline %s: %m", path) : 0;
}
