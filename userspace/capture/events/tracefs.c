// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/strview.h"
#include "capture/events/tracefs.h"

static int open_mounted(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs fs;

	if (fd < 0)
		return -errno;
	if (!fstatfs(fd, &fs) && fs.f_type == TRACEFS_MAGIC)
		return fd;
	close(fd);
	return -ENOENT;
}

static int mount_detached(void)
{
	int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), fd = -1;

	if (context < 0)
		return -errno;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		fd = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	if (fd < 0)
		fd = -errno;
	close(context);
	return fd;
}

int tracefs_open(const char *what, struct tracedec_error *err)
{
	int mounted = open_mounted("/sys/kernel/tracing");
	int fd = mounted >= 0 ? mounted : mount_detached();

	if (fd >= 0)
		return fd;
	if (mounted == -EACCES)
		return fail(
			err, mounted,
			"cannot %s: this user may not read tracefs in /sys/kernel/tracing; run with sudo",
			what);
	if (fd == -ENODEV)
		return fail(
			err, fd,
			"cannot %s: this kernel has no tracefs; it needs CONFIG_FTRACE and CONFIG_EVENT_TRACING",
			what);
	return fail(
		err, -ENOENT,
		"cannot %s: tracefs is not mounted, and this process may not mount it; run with sudo, or after \"mount -t tracefs nodev /sys/kernel/tracing\"",
		what);
}

FILE *tracefs_read(int tracefs, const char *path)
{
	int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (fd >= 0 && !file)
		close(fd);
	return file;
}

static bool number_after(struct strview line, const char *key, u64 *number)
{
	const char *at = strview_find(line, key);

	line.start = at ? at + strlen(key) : line.end;
	return strview_take_decimal(&line, number);
}

/* "\tfield:unsigned int bytes;\toffset:28;\tsize:4;\tsigned:0;" */
static bool parse_field(struct strview line, struct tracepoint_field *field)
{
	struct strview declaration = { line.start, strview_find(line, ";") }, name;
	u64 offset, size, is_signed;

	if (!declaration.end || !strview_skip(&declaration, "\tfield:") ||
	    strview_find(declaration, "[") || strview_find(declaration, "_loc ") ||
	    !number_after(line, "\toffset:", &offset) || !number_after(line, "\tsize:", &size) ||
	    !number_after(line, "\tsigned:", &is_signed))
		return false;
	name = strview_take_last_word(&declaration);
	strview_skip_any(&name, "*");
	*field =
		(struct tracepoint_field){ .offset = offset, .size = size, .is_signed = is_signed };
	snprintf(field->name, sizeof(field->name), "%.*s", (int)strview_size(name), name.start);
	return !strview_starts(name, "common_") && offset <= UINT16_MAX &&
	       (size == 1 || size == 2 || size == 4 || size == 8);
}

int tracefs_format(int tracefs, const char *name, struct tracepoint_format *format)
{
	const char *colon = strchr(name, ':');
	char path[PATH_MAX], line[512];
	FILE *file;
	u64 id = 0;

	if (!colon || strpbrk(name, "/."))
		return -ENOENT;
	snprintf(path, sizeof(path), "events/%.*s/%s/format", (int)(colon - name), name, colon + 1);
	file = tracefs_read(tracefs, path);
	if (!file)
		return errno == ENOTDIR || errno == ENAMETOOLONG ? -ENOENT : -errno;
	format->nr_fields = 0;
	while (fgets(line, sizeof(line), file) && !starts_with(line, "print fmt:")) {
		if (starts_with(line, "ID: "))
			number_after(strview_of(line), "ID: ", &id);
		else if (format->nr_fields < MAX_TRACEPOINT_FIELDS)
			format->nr_fields +=
				parse_field(strview_of(line), &format->fields[format->nr_fields]);
	}
	fclose(file);
	format->id = id;
	return id ? 0 : -ENOENT;
}
