// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "capture/events/dynamic_event.h"
#include "capture/uprobes/file_search.h"
#include "capture/uprobes/probed_file.h"

int probed_file_open(struct probed_file *file, const char *name, const struct probe_scope *scope,
		     struct tracedec_error *err)
{
	int copy, ret;

	file->elf = NULL;
	file->fd = file_search(name, scope, file->path, err);
	if (file->fd < 0)
		return file->fd;
	copy = dup(file->fd);
	if (copy < 0)
		return fail_errno(err, "cannot open %s: %m", file->path);
	ret = elf_file_from_fd(copy, file->path, &file->elf);
	if (ret == -ENOMEM)
		return fail_memory(err);
	if (ret || (file->elf->header.e_type != ET_EXEC && file->elf->header.e_type != ET_DYN))
		return fail(
			err, -ENOEXEC,
			"cannot probe %s: it is neither a program nor a library in ELF; for a script, name its interpreter",
			file->path);
	return 0;
}

void probed_file_close(struct probed_file *file)
{
	elf_file_close(file->elf);
	if (file->fd >= 0)
		close(file->fd);
}

bool probed_file_offset(const struct probed_file *file, u64 address, u32 flags, u64 *offset)
{
	const struct elf_segment *segment = elf_segment_at(file->elf, address);

	if (!segment || (segment->flags & flags) != flags)
		return false;
	*offset = segment->offset + address - segment->bytes.address;
	return true;
}

int probed_file_define(const struct probed_file *file, struct event *event,
		       struct counter_spec *spec, struct tracedec_error *err)
{
	int ret;

	/* The kernel would put an ARM breakpoint into Thumb code, and so break the program. */
	if (elf_arch(file->elf) && elf_arch(file->elf)->thumb)
		return fail(err, -EOPNOTSUPP,
			    "cannot probe %s: uprobes on 32-bit ARM code are not supported",
			    file->path);
	if (spec->probe.value_size && elf_arch(file->elf) != arch_of_host())
		return fail(
			err, -EINVAL,
			"%s has no values: %s is not a 64-bit file of this machine; drop --value",
			event->name, file->path);
	spec->probe.kind = PROBE_UPROBE;
	ret = dynamic_event_begin(event, spec, err);
	for (unsigned int i = 0; !ret && i < spec->probe.nr_sites; i++) {
		const struct probe_site *site = &event->sites[i];
		char place[96];

		snprintf(place, sizeof(place), "/proc/self/fd/%d:%#" PRIx64 "(0x%" PRIx64 ")",
			 file->fd, site->offset, site->semaphore);
		ret = dynamic_event_add(event->definition, place, &spec->probe, site);
		if (ret)
			return fail(
				err, ret,
				"cannot record %s: the kernel refuses a uprobe in %s: %m; error_log in tracefs may tell why",
				event->name, file->path);
	}
	return ret ?: dynamic_event_finish(event, spec, err);
}
