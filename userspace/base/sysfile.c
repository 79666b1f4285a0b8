// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/sysfile.h"

ssize_t sysfile_read(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	ssize_t length;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	*text = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	if (length < 0)
		length = -errno;
	else
		text[length] = '\0';
	close(fd);
	return length;
}

long sysfile_number(const char *path, long fallback)
{
	char text[32], *end;
	long number;

	sysfile_read(text, sizeof(text), "%s", path);
	number = strtol(text, &end, 10);
	return end == text ? fallback : number;
}

int sysfile_list(struct id_list *ids, const char *format, ...)
{
	char path[PATH_MAX];
	struct dirent *entry;
	va_list args;
	int ret = 0;
	DIR *dir;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	dir = opendir(path);
	if (!dir)
		return -errno;
	while (!ret && (entry = readdir(dir))) {
		if (isdigit((u8)entry->d_name[0]) &&
		    !array_push(ids, strtoul(entry->d_name, NULL, 10)))
			ret = -ENOMEM;
	}
	closedir(dir);
	return ret;
}

int sysfile_cpus(const char *path, bool *set, u32 count)
{
	char text[4096], *at = text;
	ssize_t length = sysfile_read(text, sizeof(text), "%s", path);
	unsigned long end = 0;

	if (length < 0)
		return length;
	while (isdigit((u8)*at)) {
		unsigned long first = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		if (last >= MAX_CPUS)
			return -E2BIG;
		for (unsigned long cpu = first; set && cpu <= last && cpu < count; cpu++)
			set[cpu] = true;
		end = max(end, last + 1);
		at += *at == ',';
	}
	return end;
}
