// SPDX-License-Identifier: GPL-2.0-only
/* Listing the instructions of the functions that hold the sampled addresses, with their weights. */
#include <inttypes.h>

#include "annotate/annotation.h"
#include "annotate/code.h"
#include "arch/arch.h"
#include "arch/disassemble.h"

/* A function that has been listed. Its instructions run from @first to before @end. */
struct listed_function {
	const void *owner; /* its JIT code, or else its module */
	u64 start;
	size_t first;
	size_t end;
};

struct instruction_listing {
	struct annotation *annotation;
	struct code_finder *finder;
	struct table functions;
	struct buffer text;
};

static int address_order(const void *key, const void *item)
{
	const struct instruction *instruction = item;
	u64 address = *(const u64 *)key;

	return address < instruction->address ? -1 :
						address - instruction->address >= instruction->size;
}

static struct instruction *find_instruction(const struct annotation *annotation,
					    const struct listed_function *function, u64 address)
{
	if (function->first == function->end)
		return NULL;
	return bsearch(&address, annotation->instructions.items + function->first,
		       function->end - function->first, sizeof(struct instruction), address_order);
}

/* Returns 0 if the instruction is no part of the chosen function, and otherwise 1 or -ENOMEM. */
static int find_lines(const struct annotation *annotation, const struct code *code,
		      struct instruction *instruction)
{
	const char *name = annotation->frame->name;
	struct source_line lines[MAX_INLINE_DEPTH];
	int count = code_lines(code, instruction->address, lines, ARRAY_SIZE(lines));

	if (count <= 0)
		return count ?: !strcmp(instruction->host, name);
	instruction->innermost = lines[0];
	while (count--) {
		instruction->own = lines[count];
		if (!strcmp(lines[count].function ?: instruction->host, name))
			return 1;
	}
	return 0;
}

/* Appends the name of a call's or a jump's target, as objdump does. Returns 0 or -ENOMEM. */
static int name_target(struct instruction_listing *listing, const struct code *code,
		       const struct insn *insn, u64 operand)
{
	bool is_transfer = insn->kind == INSN_CALL || insn->kind == INSN_JUMP;
	struct symbol symbol = {};
	int ret = 0;

	if (insn->target && insn->target - code->start < code->size && insn->kind != INSN_CALL) {
		buffer_printf(&listing->text, " <+0x%" PRIx64 ">", insn->target - code->start);
		return 0;
	}
	if (insn->target)
		ret = code_symbol(listing->finder, code, insn->target, &symbol);
	else if (is_transfer && operand && code->image)
		ret = image_got_symbol(code->image, operand, &symbol);
	if (ret <= 0 || !symbol.name)
		return min(ret, 0);
	buffer_printf(&listing->text, " <%s", symbol.name);
	if (insn->target > symbol.start)
		buffer_printf(&listing->text, "+0x%" PRIx64, insn->target - symbol.start);
	buffer_printf(&listing->text, ">");
	return 0;
}

/* Leaves the offset of a jump's target in @jump. Returns 0 or -ENOMEM. */
static int add_instruction(struct instruction_listing *listing, const struct code *code,
			   struct instruction *instruction, const struct disassembly *disassembly)
{
	const struct arch *arch = arch_by_machine(code->machine);
	struct annotation *annotation = listing->annotation;
	size_t offset = instruction->address - code->start;
	int ret = find_lines(annotation, code, instruction);
	struct insn insn = {};

	if (ret <= 0)
		return ret;
	if (arch && code->thumb)
		arch = arch->thumb;
	if (arch &&
	    !arch->decode(code->text + offset, code->size - offset, instruction->address, &insn))
		insn = (struct insn){};
	if (insn.target && insn.kind != INSN_CALL && insn.target - code->start < code->size)
		instruction->jump = insn.target - code->start;
	buffer_clear(&listing->text);
	buffer_printf(&listing->text, "%s", disassembly->text);
	if (name_target(listing, code, &insn, disassembly->operand) || listing->text.failed)
		return -ENOMEM;
	instruction->text =
		arena_copy(&annotation->strings, listing->text.data, listing->text.size);
	return instruction->text && array_push(&annotation->instructions, *instruction) ? 0 :
											  -ENOMEM;
}

static void link_jumps(struct annotation *annotation, const struct listed_function *function)
{
	struct instruction *all = annotation->instructions.items;

	for (size_t i = function->first; i < function->end; i++) {
		u64 address = function->start + all[i].jump;
		const struct instruction *target;

		if (all[i].jump == NO_JUMP)
			continue;
		target = find_instruction(annotation, function, address);
		all[i].jump =
			target && target->address == address ? (size_t)(target - all) : NO_JUMP;
	}
}

static int list_function(struct instruction_listing *listing, const struct code *code,
			 const char *host, struct listed_function *function,
			 struct tracedec_error *err)
{
	struct disassembler *disassembler;
	struct disassembly disassembly;
	int ret = disassembler_new(code->machine, code->thumb, &disassembler, err);

	if (ret)
		return ret;
	function->first = listing->annotation->instructions.count;
	for (size_t at = 0; !ret && at < code->size; at += disassembly.size) {
		struct instruction instruction = { code->start + at, .host = host,
						   .jump = NO_JUMP };

		disassemble(disassembler, code->text + at, code->size - at, instruction.address,
			    &disassembly);
		instruction.size = disassembly.size;
		ret = add_instruction(listing, code, &instruction, &disassembly);
	}
	disassembler_free(disassembler);
	if (ret)
		return fail_memory(err);
	function->end = listing->annotation->instructions.count;
	link_jumps(listing->annotation, function);
	return 0;
}

static int place_address(struct instruction_listing *listing, const struct address_sum *sum,
			 struct tracedec_error *err)
{
	struct listed_function key, *function;
	struct instruction *instruction;
	u32 known = listing->functions.count;
	struct code code;
	int ret = code_find(listing->finder, sum->frame, &code, err);

	if (ret)
		return ret;
	key = (struct listed_function){ .owner = (const void *)code.jit ?: sum->frame->module,
					.start = code.start };
	function = table_add(&listing->functions, &key);
	if (!function)
		return fail_memory(err);
	if (listing->functions.count > known)
		ret = list_function(listing, &code, sum->frame->name, function, err);
	if (ret) {
		table_remove(&listing->functions, function);
		return ret;
	}
	instruction = find_instruction(listing->annotation, function, code.address);
	if (!instruction)
		return fail(err, -ENOENT, "some samples lie outside the instructions of %s",
			    sum->frame->name);
	instruction->self += sum->weights.self;
	instruction->total += sum->weights.total;
	return 0;
}

int annotation_disassemble(struct annotation *annotation, struct code_finder *finder,
			   struct tracedec_error *err)
{
	struct instruction_listing listing = { annotation, finder,
					       .functions = TABLE(struct listed_function, start) };
	const struct address_sum *sum;
	bool failed = false;

	table_for_each(sum, &annotation->addresses) {
		struct tracedec_error why;
		int ret = place_address(&listing, sum, &why);

		failed = ret == -ENOMEM || (ret && !annotation_note(annotation, "%s", why.message));
		if (failed)
			break;
	}
	table_free(&listing.functions);
	buffer_free(&listing.text);
	return failed ? fail_memory(err) : 0;
}
