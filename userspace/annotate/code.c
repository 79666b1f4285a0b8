// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/code.h"
#include "arch/arch.h"
#include "annotate/kernel_text.h"
#include "base/hex.h"
#include "image/jit/jit_code.h"
#include "image/kernel/vmlinux.h"
#include "session/inspect.h"

struct code_finder {
	struct inspector inspector;
	struct tracedec_session *session;
	const char *name;
	u16 machine;
	struct kernel_text *kernel;
	ARRAY(struct jit_code *) jit;
};

static int keep_jit_code(struct code_finder *finder, const struct record *record,
			 struct tracedec_error *err)
{
	struct jit_code *code = jit_code_new(&record->jit, record->time, 0);
	struct symbol symbol;
	bool wanted;

	if (!code)
		return fail_memory(err);
	jit_code_symbol(code, &symbol);
	wanted = strstr(symbol.name, finder->name);
	if (wanted && array_push(&finder->jit, code))
		return 0;
	jit_code_free(code);
	return wanted ? fail_memory(err) : 0;
}

static int observe(struct inspector *inspector, const struct record *record,
		   struct tracedec_error *err)
{
	struct code_finder *finder = container_of(inspector, struct code_finder, inspector);

	if (record->type == RECORD_HOST)
		finder->machine = record->host.machine;
	if (record->type == RECORD_JIT && record->jit.details_size)
		return keep_jit_code(finder, record, err);
	return kernel_text_observe(finder->kernel, record, err);
}

struct code_finder *code_finder_new(struct tracedec_session *session, const char *name)
{
	struct code_finder *finder = calloc(1, sizeof(*finder));

	if (!finder)
		return NULL;
	*finder = (struct code_finder){ .inspector.observe = observe,
					.session = session,
					.name = name,
					.kernel = kernel_text_new() };
	if (!finder->kernel) {
		free(finder);
		return NULL;
	}
	session_set_inspector(session, &finder->inspector);
	return finder;
}

void code_finder_free(struct code_finder *finder)
{
	if (!finder)
		return;
	session_set_inspector(finder->session, NULL);
	array_for_each(code, &finder->jit)
		jit_code_free(*code);
	array_free(&finder->jit);
	kernel_text_free(finder->kernel);
	free(finder);
}

/* A file without a build ID is known only by its path, which must then have had one file. */
static int find_image(struct image_store *store, const struct tracedec_module *module,
		      struct image **image)
{
	struct file_id id = { .path = module->path };
	size_t count = 0;

	id.build_id_size = hex_parse(id.build_id, sizeof(id.build_id), module->build_id);
	if (id.build_id_size) {
		*image = image_store_get(store, &id);
		return *image ? 1 : -ENOMEM;
	}
	for (size_t i = 0; i < image_store_count(store); i++) {
		const struct file_id *other = image_id(image_store_at(store, i));

		if (!other->build_id_size && !strcmp(other->path, module->path)) {
			*image = image_store_at(store, i);
			count++;
		}
	}
	return count == 1;
}

/* Completes @code, which has its image and its address. Returns 1, 0 or -ENOMEM. */
static int read_function(struct code *code)
{
	const struct arch *arch;
	struct symbol symbol;
	int ret = image_symbol(code->image, code->address, &symbol);
	size_t size;
	u64 start;

	if (ret <= 0)
		return ret;
	code->text = image_text(code->image, symbol.start, &start, &size);
	if (!code->text)
		return 0;
	code->machine = image_machine(code->image);
	arch = arch_by_machine(code->machine);
	if (image_instruction_set(code->image, symbol.start, &arch) < 0)
		return -ENOMEM;
	code->thumb = arch && arch == arch->thumb;
	code->start = symbol.start;
	code->text += symbol.start - start;
	code->size = min(symbol.size, (u64)(size - (symbol.start - start)));
	return 1;
}

static int find_in_file(struct code_finder *finder, const struct tracedec_frame *frame,
			struct code *code, struct tracedec_error *err)
{
	int ret = find_image(session_images(finder->session), frame->module, &code->image);

	if (ret > 0)
		ret = image_address(code->image, frame->address, &code->address);
	if (!ret)
		return fail(err, -ENOENT, "%s is not at hand; name its directory with --sysroot",
			    frame->module->path);
	ret = ret < 0 ? ret : read_function(code);
	if (!ret)
		return fail(err, -ENOENT, "no symbol or unwind table of %s says where %s begins",
			    frame->module->name, frame->name);
	return ret < 0 ? fail_memory(err) : 0;
}

static bool is_same_code(const struct code *a, const struct code *b)
{
	return a->start == b->start && a->size == b->size && !memcmp(a->text, b->text, a->size);
}

/* A frame has no time, so it cannot choose between two versions that had its name and address. */
static int find_in_jitdump(struct code_finder *finder, const struct tracedec_frame *frame,
			   struct code *code, struct tracedec_error *err)
{
	array_for_each(jit, &finder->jit) {
		struct code found = { finder->machine, .address = frame->address, .jit = *jit };
		struct symbol symbol;

		jit_code_symbol(*jit, &symbol);
		found.text = jit_code_text(*jit, &found.start, &found.size);
		if (!found.text || frame->address - found.start >= found.size ||
		    strcmp(symbol.name, frame->name) != 0)
			continue;
		if (code->jit && !is_same_code(code, &found))
			return fail(
				err, -ENOENT,
				"several versions of the function were compiled to one address, so their instructions are left out");
		*code = found;
	}
	if (!code->jit)
		return fail(err, -ENOENT,
			    "the trace has no bytes of this JIT code; a jitdump would give them");
	return 0;
}

static int find_in_kernel(struct code_finder *finder, const struct tracedec_frame *frame,
			  struct code *code, struct tracedec_error *err)
{
	struct vmlinux *vmlinux = session_vmlinux(finder->session);
	struct module_location location;
	struct symbol symbol;
	int ret = kernel_text_function(finder->kernel, frame, &symbol, &location);

	if (!ret)
		return fail(err, -ENOENT, "the trace does not say where %s begins", frame->name);
	if (*location.module)
		ret = module_files_find(session_module_files(finder->session), &location,
					&code->image, &code->address);
	else if (vmlinux)
		ret = vmlinux_address(vmlinux, symbol.name, symbol.start, frame->address,
				      &code->image, &code->address);
	if (ret > 0 && code->image)
		ret = read_function(code);
	if (ret < 0 || code->text)
		return ret < 0 ? fail_memory(err) : 0;
	*code = (struct code){ .machine = finder->machine,
			       .start = symbol.start,
			       .size = symbol.size,
			       .address = frame->address,
			       .in_kernel = true };
	return kernel_text_read(finder->kernel, &symbol, &code->text, err);
}

int code_find(struct code_finder *finder, const struct tracedec_frame *frame, struct code *code,
	      struct tracedec_error *err)
{
	*code = (struct code){};
	if (frame->flags & TRACEDEC_FRAME_MANAGED)
		return fail(
			err, -ENOENT,
			"a function of Python, Java or JavaScript has lines, but no instructions in the trace");
	if (!frame->address)
		return fail(err, -ENOENT, "the trace has no addresses in %s", frame->module->name);
	if (frame->module->code == TRACEDEC_CODE_EMULATED)
		return fail(
			err, -ENOENT,
			"an emulator tells which block of instructions ran, but not which instruction");
	if (frame->module->code == TRACEDEC_CODE_KERNEL)
		return find_in_kernel(finder, frame, code, err);
	if (frame->module->code == TRACEDEC_CODE_JIT)
		return find_in_jitdump(finder, frame, code, err);
	return find_in_file(finder, frame, code, err);
}

int code_lines(const struct code *code, u64 address, struct source_line *lines, int max_lines)
{
	if (code->image)
		return image_lines(code->image, address, lines, max_lines);
	return code->jit && jit_code_line(code->jit, address, lines);
}

int code_symbol(struct code_finder *finder, const struct code *code, u64 address,
		struct symbol *symbol)
{
	int ret;

	if (code->in_kernel)
		return kernel_text_symbol(finder->kernel, address, symbol);
	if (!code->image)
		return 0;
	ret = image_symbol(code->image, address, symbol);
	return ret > 0 && image_qualify(code->image, symbol) < 0 ? -ENOMEM : ret;
}
