// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "base/hash.h"
#include "image/elf/libdw_oom.h"
#include "image/rules/cfi.h"

/* DW_OP_skip and DW_OP_bra count from their own end. */
#define BRANCH_SIZE 3

/*
 * A libdw handle serves one thread at a time, so a large table gets several, each for a share of
 * the functions. A table without a search table gets one, since each handle would scan all of it.
 */
#define MAX_READERS 16
#define TABLE_BYTES_PER_READER (4 * KIB)

struct reader {
	pthread_mutex_t lock;
	Dwarf_CFI *rows;
};

struct cfi {
	const struct arch *arch;
	enum rule_origin origin;
	struct fde_index index;
	struct elf_file *file;
	struct elf_file *wrapper; /* @file, if it was made for this table */
	Dwarf *dwarf; /* owns the rows, for .debug_frame */
	struct reader *readers;
	size_t nr_readers;
};

/* libdw caches the result in the Dwarf, so later calls cannot run out of memory. */
static int make_rows(void *dwarf)
{
	return dwarf_getcfi(dwarf) != NULL;
}

static Dwarf_CFI *open_rows(struct cfi *cfi)
{
	if (cfi->origin != RULE_DEBUG_FRAME)
		return dwarf_getcfi_elf(cfi->file->handle);
	cfi->dwarf = libdw_oom_watch(dwarf_begin_elf(cfi->file->handle, DWARF_C_READ, NULL));
	return libdw_oom_run(&cfi->dwarf, make_rows, cfi->dwarf) > 0 ? dwarf_getcfi(cfi->dwarf) :
								       NULL;
}

static int open_readers(struct cfi *cfi)
{
	size_t count =
		min(cfi->index.search_table.size / TABLE_BYTES_PER_READER + 1, (size_t)MAX_READERS);
	int ret = 1;

	cfi->readers = calloc(count, sizeof(*cfi->readers));
	if (!cfi->readers)
		return -ENOMEM;
	pthread_mutex_lock(&cfi->file->lock);
	while (ret > 0 && cfi->nr_readers < count) {
		struct reader *reader = &cfi->readers[cfi->nr_readers++];

		errno = 0;
		*reader = (struct reader){ PTHREAD_MUTEX_INITIALIZER, open_rows(cfi) };
		if (!reader->rows)
			ret = errno == ENOMEM ? -ENOMEM : 0;
	}
	pthread_mutex_unlock(&cfi->file->lock);
	return ret;
}

/* Without a @file the table is @frames, in a section of this @name. */
static int cfi_open(enum rule_origin origin, u16 machine, struct elf_file *file, const char *name,
		    const struct span *frames, struct cfi **result)
{
	const struct arch *arch = arch_by_machine(machine);
	struct cfi *cfi;
	int ret;

	if (!arch)
		return 0;
	cfi = calloc(1, sizeof(*cfi));
	if (!cfi)
		return -ENOMEM;
	cfi->arch = arch;
	cfi->origin = origin;
	if (file) {
		cfi->file = file;
		ret = fde_index_eh_frame(&cfi->index, file);
	} else {
		ret = elf_file_wrap(machine, name, frames, &cfi->wrapper) ?:
			      fde_index_scan(&cfi->index, frames, origin != RULE_DEBUG_FRAME);
		cfi->file = cfi->wrapper;
	}
	if (ret > 0)
		ret = open_readers(cfi);
	if (ret > 0)
		*result = cfi;
	else
		cfi_close(cfi);
	return ret;
}

int cfi_open_eh_frame(struct elf_file *file, struct cfi **cfi)
{
	if (!elf_arch(file))
		return 0;
	return cfi_open(RULE_EH_FRAME, file->header.e_machine, file, NULL, NULL, cfi);
}

/* Given the whole file, libdw would inflate every debug section to read this one. */
int cfi_open_debug_frame(struct elf_file *file, struct cfi **cfi)
{
	const char *name = ".debug_frame";
	Elf_Data *data;
	int ret;

	if (!elf_arch(file))
		return 0;
	ret = elf_section_data(file, elf_section_named(file, name), &data);
	if (ret <= 0)
		return ret;
	return cfi_open(RULE_DEBUG_FRAME, file->header.e_machine, NULL, name,
			&(struct span){ data->d_buf, data->d_size, 0 }, cfi);
}

int cfi_open_jitdump(u16 machine, const struct span *eh_frame, struct cfi **cfi)
{
	return cfi_open(RULE_JITDUMP, machine, NULL, ".eh_frame", eh_frame, cfi);
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	for (size_t i = 0; !cfi->dwarf && i < cfi->nr_readers; i++)
		dwarf_cfi_end(cfi->readers[i].rows);
	dwarf_end(cfi->dwarf);
	free(cfi->readers);
	elf_file_close(cfi->wrapper);
	fde_index_free(&cfi->index);
	free(cfi);
}

bool cfi_bounds(const struct cfi *cfi, u64 address, struct fde_bounds *bounds)
{
	return fde_find(&cfi->index, address, bounds);
}

/* Does @op push the CFA or a register, plus a constant? */
static bool pushes_base(const struct arch *arch, const Dwarf_Op *op, u8 *base, u64 *offset)
{
	u64 reg;

	if (op->atom == DW_OP_call_frame_cfa) {
		*base = RULE_BASE_CFA;
		*offset = 0;
		return true;
	}
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		reg = op->atom - DW_OP_breg0;
		*offset = op->number;
	} else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
		reg = op->number;
		*offset = op->atom == DW_OP_bregx ? op->number2 : 0;
	} else {
		return false;
	}
	*base = reg;
	return reg < arch->nr_regs;
}

/* Most expressions are a base, an offset and at most one load, and need no interpreter. */
static bool simplify(const struct arch *arch, const Dwarf_Op *op, const Dwarf_Op *end,
		     struct rule_value *value)
{
	bool load = value->load;
	u64 offset;
	u8 base;

	if (!pushes_base(arch, op++, &base, &offset))
		return false;
	/* libdw starts a register's expression with the CFA, whether or not that is then used. */
	if (base == RULE_BASE_CFA && op < end && pushes_base(arch, op, &base, &offset))
		op++;
	if (op < end && op->atom == DW_OP_plus_uconst)
		offset += op++->number;
	if (op < end && op->atom == DW_OP_deref && !load) {
		load = true;
		op++;
	}
	if (op != end || (s64)offset != (s32)offset)
		return false;
	value->base = base;
	value->offset = (s32)offset;
	value->load = load;
	return true;
}

static u64 branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
	u64 target = branch->offset + BRANCH_SIZE + (s16)branch->number;

	for (size_t i = 0; i < count; i++)
		if (ops[i].offset == target)
			return i;
	return count;
}

/* @value->load comes in set if @ops yield the address of the value. */
static bool convert(const struct arch *arch, struct rule_builder *builder, const Dwarf_Op *ops,
		    size_t count, struct rule_value *value)
{
	if (count && (ops[count - 1].atom == DW_OP_stack_value || ops[0].atom == DW_OP_regx))
		value->load = false;
	if (count && ops[count - 1].atom == DW_OP_stack_value)
		count--;
	if (count && simplify(arch, ops, ops + count, value))
		return true;
	if (!count || ops[0].atom == DW_OP_regx || count > (size_t)MAX_RULE_OPS - builder->nr_ops)
		return false;
	value->base = RULE_BASE_EXPRESSION;
	value->ops = &builder->ops[builder->nr_ops];
	value->nr_ops = count;
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		bool branches = op->atom == DW_OP_skip || op->atom == DW_OP_bra;

		builder->ops[builder->nr_ops++] = (struct rule_op){
			.code = op->atom,
			.operand = branches ? branch_target(ops, count, op) : op->number,
			.operand2 = op->number2,
		};
	}
	return true;
}

static bool read_return_address(const struct arch *arch, Dwarf_Frame *frame, int column,
				struct rule_builder *builder)
{
	struct rule_value *value = &builder->return_address;
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, room, &ops, &count))
		return false;
	*value = (struct rule_value){ .load = count > 0 };
	if (count)
		return convert(arch, builder, ops, count, value);
	if (ops) {
		value->base = RULE_BASE_UNDEFINED;
		return true;
	}
	/* "Same value": it is still in the register that the call left it in. */
	value->base = column;
	return column < arch->pc;
}

static bool read_saved(const struct arch *arch, Dwarf_Frame *frame, u8 reg,
		       struct rule_builder *builder)
{
	struct rule_value value = { .reg = reg, .load = true };
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, reg, room, &ops, &count))
		return false;
	/*
	 * libdw calls a register undefined if neither the row nor its own defaults name it, and
	 * its defaults for x86-64 lack %rbx. So "undefined" has to be read as "unchanged".
	 */
	if (!count)
		return true;
	if (!convert(arch, builder, ops, count, &value))
		value = (struct rule_value){ .reg = reg, .base = RULE_BASE_UNDEFINED };
	if (reg != arch->sp || value.base != RULE_BASE_CFA || value.load || value.offset)
		builder->saved[builder->nr_saved++] = value;
	return true;
}

static bool is_above_cfa(const struct arch *arch, const struct rule_value *slot)
{
	return slot->base == RULE_BASE_CFA && slot->load && slot->offset == arch->word_size;
}

/* Whether the row is just a landing pad, after which the return address is above the CFA. */
static bool pads_short_frame(const struct arch *arch, Dwarf_CFI *rows,
			     const struct rule_builder *builder)
{
	struct rule_builder next = {};
	Dwarf_Frame *frame = NULL;
	bool found = builder->row_end == builder->function_start + sizeof(u32) &&
		     builder->row_end < builder->function_end &&
		     !dwarf_cfi_addrframe(rows, builder->row_end, &frame) &&
		     read_return_address(arch, frame, arch->lr, &next);

	free(frame);
	return found && is_above_cfa(arch, &next.return_address);
}

/*
 * glibc's lazy binding on arm64 puts its CFA below the return address, which the PLT has pushed. A
 * caller's SP cannot be there: it is above the slot. The first row does not name the slot yet, and
 * the last one still does after it was popped.
 */
static void fix_lazy_binding_sp(const struct arch *arch, Dwarf_CFI *rows,
				struct rule_builder *builder)
{
	if (!arch->libc->lazy_binding_push || builder->signal ||
	    !(is_above_cfa(arch, &builder->return_address) ||
	      pads_short_frame(arch, rows, builder)))
		return;
	for (u8 i = 0; i < builder->nr_saved; i++)
		if (builder->saved[i].reg == arch->sp)
			return;
	if (builder->cfa.base == arch->sp && builder->cfa.offset < 0)
		builder->return_address = (struct rule_value){ .base = arch->lr };
	builder->saved[builder->nr_saved++] = (struct rule_value){
		.reg = arch->sp, .base = RULE_BASE_CFA, .offset = arch->libc->lazy_binding_push
	};
}

static bool read_frame(const struct arch *arch, Dwarf_Frame *frame, struct rule_builder *builder)
{
	int column =
		dwarf_frame_info(frame, &builder->row_start, &builder->row_end, &builder->signal);
	Dwarf_Op *ops;
	size_t count;

	builder->cfa = (struct rule_value){};
	if (column < 0 || dwarf_frame_cfa(frame, &ops, &count) ||
	    !convert(arch, builder, ops, count, &builder->cfa) ||
	    builder->cfa.base == RULE_BASE_CFA ||
	    !read_return_address(arch, frame, column, builder))
		return false;
	for (u8 reg = 0; reg < arch->pc; reg++)
		if (reg != column && !read_saved(arch, frame, reg, builder))
			return false;
	return true;
}

/* After DW_CFA_restore_state libdw gives the start of the row that was remembered. */
static bool row_start_is_valid(Dwarf_CFI *rows, const struct rule_builder *builder)
{
	Dwarf_Frame *frame = NULL;
	Dwarf_Addr end = 0;

	if (!dwarf_cfi_addrframe(rows, builder->row_start, &frame))
		dwarf_frame_info(frame, NULL, &end, NULL);
	free(frame);
	return end == builder->row_end && builder->row_start >= builder->function_start;
}

int cfi_row(struct cfi *cfi, u64 address, struct rule_builder *builder)
{
	Dwarf_Frame *frame = NULL;
	struct fde_bounds bounds;
	struct reader *reader;
	int ret;

	if (!fde_find(&cfi->index, address, &bounds))
		return 0;
	rule_builder_start(builder, cfi->arch, cfi->origin, bounds.start, bounds.end);
	reader = &cfi->readers[hash_pair(bounds.start, 0) % cfi->nr_readers];
	pthread_mutex_lock(&reader->lock);
	errno = 0;
	ret = !dwarf_cfi_addrframe(reader->rows, address, &frame) &&
	      read_frame(cfi->arch, frame, builder);
	if (!ret && errno == ENOMEM)
		ret = -ENOMEM;
	if (ret > 0)
		fix_lazy_binding_sp(cfi->arch, reader->rows, builder);
	if (ret > 0 && builder->row_start != address && !row_start_is_valid(reader->rows, builder))
		builder->row_start = 0;
	pthread_mutex_unlock(&reader->lock);
	free(frame);
	/* A row ends where the next entry starts, even in a table whose entries overlap. */
	bounds.end = min(bounds.end, bounds.next);
	builder->row_end = min(builder->row_end, bounds.end);
	return ret;
}
