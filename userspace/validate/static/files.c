// SPDX-License-Identifier: GPL-2.0-only
/* Validating binaries without running them: opening programs, object files and archives. */
#include <ar.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "image/elf/compressed.h"
#include "image/elf/relocate.h"
#include "image/parts.h"
#include "runtime/runtime.h"
#include "validate/static/binary.h"

#define MAX_JOBS 1024
#define THIN_ARCHIVE_MAGIC "!<thin>\n"

struct file_check {
	struct findings *findings;
	struct pool *pool;
	unsigned int nr_workers;
	bool is_one_of_many;
	struct tracedec_error *err;
};

static int open_debug_file(const struct file_check *check, struct image *image, const char *name)
{
	const char *path = check->findings->opts.debug_file;
	struct image_parts *parts = &image->parts;
	int ret = elf_file_open(path, &parts->debug);

	if (ret == -ENOMEM)
		return fail_memory(check->err);
	if (ret)
		return fail(check->err, ret, "the debug file %s %s", path,
			    ret == -ENOENT ? "cannot be opened" : "is not an ELF file");
	if (parts->binary->build_id &&
	    !elf_has_build_id(parts->debug, parts->binary->build_id, parts->binary->build_id_size))
		return fail(check->err, -EINVAL,
			    "%s is not the debug file of %s: the build IDs differ", path, name);
	return 0;
}

/* The image takes @file, whatever the result. */
static int load_image(const struct file_check *check, struct image *image, struct elf_file *file,
		      const char *name)
{
	struct image_parts *parts = &image->parts;
	bool is_object = file->header.e_type == ET_REL;
	int ret = 0;

	parts->binary = file;
	if (!elf_arch(file))
		return fail(
			check->err, -ENOEXEC,
			"%s is for a machine whose code cannot be checked (ELF machine %u, %d bits)",
			name, file->header.e_machine,
			file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32);
	if (check->findings->opts.debug_file)
		ret = open_debug_file(check, image, name);
	if (ret)
		return ret;
	if (is_object && parts->debug)
		return fail(
			check->err, -EINVAL,
			"--debug-file does not apply to the object file %s; check the file before it is stripped",
			name);
	/* The debug file of an object would have other addresses than we give the object. */
	if (is_object || parts->debug)
		ret = run_once(&parts->debug_once, 0);
	ret = ret ?: image_need_binary(image);
	if (ret < 0)
		return fail_memory(check->err);
	return ret ? 0 : fail(check->err, -ENOEXEC, "%s is damaged: it has no segments", name);
}

static bool has_code(const struct elf_file *file)
{
	array_for_each(section, &file->sections)
		if ((section->header.sh_flags & SHF_EXECINSTR) && section->header.sh_size)
			return true;
	return !file->sections.count;
}

/* Takes @file. In an archive, a member without a table only adds its functions as unchecked. */
static int check_elf(const struct file_check *check, struct elf_file *file, const char *path,
		     const char *name, bool is_member)
{
	const struct tracedec_module module = { name, path, "", TRACEDEC_CODE_NATIVE };
	struct image_store *store = image_store_new(NULL, runtime_open_function_table);
	char *absolute = realpath(path, NULL);
	struct image *image =
		store ? image_store_get(store, &(struct file_id){ .path = absolute ?: path }) :
			NULL;
	int ret;

	free(absolute);
	if (!image) {
		elf_file_close(file);
		image_store_free(store);
		return fail_memory(check->err);
	}
	ret = load_image(check, image, file, path);
	/* A list such as *.o may hold files that have only data. */
	if (!ret && (!findings_wants_module(check->findings, &module) ||
		     (check->is_one_of_many && !has_code(file))))
		ret = 1;
	ret = ret   ?:
		      binary_check(check->findings, check->pool, check->nr_workers, image, &module,
				   check->err);
	/* Such a file has a table, though not one that can be checked. */
	if (!ret && elf_arch(file)->has_exidx && elf_section_named(file, ".ARM.exidx"))
		ret = binary_add_functions_without_rule(check->findings, image, &module, check->err) ?:
			      1;
	else if (!ret && is_member)
		ret = binary_add_functions_without_rule(check->findings, image, &module,
							check->err);
	findings_release_images(check->findings);
	image_store_free(store);
	return ret;
}

static int check_member(const struct file_check *check, Elf *member, const char *path)
{
	const Elf_Arhdr *header = elf_getarhdr(member);
	struct elf_file *file;
	const char *data;
	char *name;
	size_t size;
	int ret;

	if (!header || elf_kind(member) != ELF_K_ELF || !(data = elf_rawfile(member, &size)))
		return 0;
	ret = elf_open_relocated(&(struct span){ (const u8 *)data, size, 0 }, &file);
	if (ret == -ENOEXEC)
		return fail(check->err, ret, "the member %s of %s is damaged", header->ar_name,
			    path);
	if (ret)
		return fail_memory(check->err);
	if (asprintf(&name, "%s(%s)", basename(path), header->ar_name) < 0) {
		elf_file_close(file);
		return fail_memory(check->err);
	}
	ret = check_elf(check, file, path, name, true);
	free(name);
	return ret;
}

static int check_archive(const struct file_check *check, int fd, const char *path)
{
	Elf_Cmd next = ELF_C_READ_MMAP;
	Elf *archive, *member;
	int found = 0;

	elf_version(EV_CURRENT);
	archive = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(archive) != ELF_K_AR)
		found = fail(check->err, -ENOEXEC, "the archive %s is damaged", path);
	while (found >= 0 && (member = elf_begin(fd, next, archive))) {
		int ret = check_member(check, member, path);

		found = ret ?: found;
		next = elf_next(member);
		elf_end(member);
	}
	elf_end(archive);
	return found;
}

/* Takes @mapped. Relocation writes to an object file, so that is opened as a copy. */
static int check_opened(const struct file_check *check, struct elf_file *mapped, const char *path,
			const char *name)
{
	struct elf_file *file = mapped;

	if (mapped->header.e_type == ET_REL) {
		int ret = elf_open_relocated(&mapped->bytes, &file);

		elf_file_close(mapped);
		if (ret)
			return fail_memory(check->err);
	}
	return check_elf(check, file, path, name, false);
}

/* A compressed module has the name of the module, so that one baseline serves both. */
static int check_compressed(const struct file_check *check, const struct span *packed,
			    const char *path)
{
	const char *suffix = strrchr(basename(path), '.');
	struct elf_file *file;
	char name[NAME_MAX + 1];
	int ret = elf_open_compressed(packed, &file);

	if (ret < 0)
		return fail_memory(check->err);
	if (!ret)
		return fail(
			check->err, -ENOEXEC,
			"%s is damaged, or is no ELF file, archive, or module compressed with xz or zstd",
			path);
	snprintf(name, sizeof(name), "%.*s", suffix ? (int)(suffix - basename(path)) : NAME_MAX,
		 basename(path));
	return check_opened(check, file, path, name);
}

static int check_contents(const struct file_check *check, int fd, size_t size, const char *path)
{
	char magic[SARMAG] = {};
	void *bytes;
	int ret;

	io_read_at(fd, magic, sizeof(magic), 0);
	if (!memcmp(magic, ARMAG, SARMAG))
		return check_archive(check, fd, path);
	if (!memcmp(magic, THIN_ARCHIVE_MAGIC, SARMAG))
		return fail(
			check->err, -ENOEXEC,
			"%s is a thin archive; give its members instead, as \"ar t\" lists them",
			path);
	bytes = mmap(NULL, max(size, (size_t)1), PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return fail_errno(check->err, "cannot read %s: %m", path);
	ret = check_compressed(check, &(struct span){ bytes, size, 0 }, path);
	munmap(bytes, max(size, (size_t)1));
	return ret;
}

static int check_other_file(const struct file_check *check, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), ret;
	struct stat st;

	if (fd < 0)
		return fail_errno(check->err, "cannot open %s: %m", path);
	if (fstat(fd, &st) || !S_ISREG(st.st_mode))
		ret = fail(check->err, -EINVAL, "%s is not a regular file", path);
	else
		ret = check_contents(check, fd, st.st_size, path);
	close(fd);
	return ret;
}

static int check_file(const struct file_check *check, const char *path)
{
	struct elf_file *file;
	int ret = elf_file_open(path, &file);

	if (ret == -ENOMEM)
		return fail_memory(check->err);
	ret = ret ? check_other_file(check, path) : check_opened(check, file, path, basename(path));
	if (ret)
		return min(ret, 0);
	return fail(
		check->err, -ENODATA,
		"%s has no unwind table: no .eh_frame, .debug_frame, .sframe or ORC; compile it with -fasynchronous-unwind-tables, or give --debug-file",
		path);
}

int tracedec_validate_binaries(const char *const *paths, size_t nr_paths,
			       const struct tracedec_validate_opts *opts,
			       struct tracedec_validation **validation, struct tracedec_error *err)
{
	struct file_check check = { .is_one_of_many = nr_paths > 1, .err = err };
	int ret = findings_new(opts, &check.findings, err);

	if (ret)
		return ret;
	opts = &check.findings->opts;
	check.findings->result.is_static = 1;
	check.findings->context.is_static = true;
	check.nr_workers = min(opts->jobs, (u64)MAX_JOBS) ?: pool_cpus();
	check.pool = pool_new(check.nr_workers);
	if (!check.pool)
		ret = fail_memory(err);
	else if (opts->debug_file && nr_paths != 1)
		ret = fail(err, -EINVAL, "--debug-file belongs to one binary, but %zu were given",
			   nr_paths);
	for (size_t i = 0; !ret && i < nr_paths; i++)
		ret = check_file(&check, paths[i]);
	pool_free(check.pool);
	ret = ret ?: findings_close(check.findings, err);
	if (ret)
		tracedec_validation_free(&check.findings->result);
	else
		*validation = &check.findings->result;
	return ret;
}
