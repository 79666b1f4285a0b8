// SPDX-License-Identifier: GPL-2.0-only
#include "image/rules/exidx.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define COMPACT BIT(31)
#define FINISH 0xb0
#define MAX_FRAME_SIZE (1 << 28)

/* The instructions of an entry: the top bytes of @word, and then those of further words. */
struct opcodes {
	u32 word;
	unsigned int left_in_word;
	unsigned int words_left;
	struct cursor more;
};

/* The "virtual SP" is a register of this frame plus an offset, and so is each slot it has passed. */
struct virtual_frame {
	const struct arch *arch;
	u8 base;
	s64 offset;
	u16 popped;
	struct rule_value slots[16];
};

static u64 prel31(u64 place, u32 word)
{
	return (u32)(place + ((s32)(word << 1) >> 1));
}

static u64 entry_start(const struct span *table, size_t index)
{
	struct cursor cur = span_cursor(table, index * ENTRY_SIZE);

	return prel31(table->address + index * ENTRY_SIZE, cursor_u32(&cur)) & ~BIT(0);
}

/* The number of entries that start at or before @address. */
static size_t rank_of(const struct span *table, u64 address)
{
	size_t low = 0, high = table->size / ENTRY_SIZE;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entry_start(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* GCC's and Clang's personality routines are followed by instructions in a form of their own. */
static bool open_opcodes(const struct elf_file *file, const struct span *table, size_t index,
			 struct opcodes *opcodes)
{
	u64 offset = index * ENTRY_SIZE + sizeof(u32);
	struct cursor cur = span_cursor(table, offset);
	u32 word = cursor_u32(&cur);

	if (word == CANNOT_UNWIND)
		return false;
	if (!(word & COMPACT)) {
		cur = elf_cursor_at(file, prel31(table->address + offset, word));
		word = cursor_u32(&cur);
	}
	if (!(word & COMPACT)) {
		word = cursor_u32(&cur);
		*opcodes = (struct opcodes){ word, 3, word >> 24, cur };
	} else if (word >> 24 == 0x80) {
		*opcodes = (struct opcodes){ word, 3, 0, cur };
	} else {
		*opcodes = (struct opcodes){ word, 2, (u8)(word >> 16), cur };
		return !cur.failed && word >> 24 <= 0x82;
	}
	return !cur.failed;
}

static u8 next_byte(struct opcodes *opcodes)
{
	if (!opcodes->left_in_word) {
		if (!opcodes->words_left)
			return FINISH;
		opcodes->word = cursor_u32(&opcodes->more);
		opcodes->left_in_word = sizeof(u32);
		opcodes->words_left--;
	}
	return opcodes->word >> 8 * --opcodes->left_in_word;
}

static s64 next_varint(struct opcodes *opcodes)
{
	s64 value = 0;

	for (int shift = 0; shift < 35; shift += 7) {
		u8 byte = next_byte(opcodes);

		value |= (s64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/* A frame that holds its caller's SP is a signal frame, which the unwinder knows by its code. */
static bool pop(struct virtual_frame *frame, u16 regs)
{
	frame->popped |= regs;
	for (u32 left = regs; left; left &= left - 1) {
		u8 reg = __builtin_ctz(left);

		frame->slots[reg] = (struct rule_value){
			.reg = reg, .base = frame->base, .load = true, .offset = (s32)frame->offset
		};
		frame->offset += sizeof(u32);
	}
	return regs && !(regs & BIT(frame->arch->sp));
}

/* The bytes that an instruction pops into floating-point registers, or 0 if it is none of those. */
static s64 vector_bytes(u8 op, struct opcodes *opcodes)
{
	switch (op) {
	case 0xb3:
		return (next_byte(opcodes) % 16 + 1) * 8 + 4;
	case 0xb8 ... 0xbf:
		return (op % 8 + 1) * 8 + 4;
	case 0xc8:
	case 0xc9:
		return (next_byte(opcodes) % 16 + 1) * 8L;
	case 0xd0 ... 0xd7:
		return (op % 8 + 1) * 8L;
	default:
		return 0;
	}
}

/* Section 10.3 of the ABI, "Frame unwinding instructions". */
static bool execute(struct virtual_frame *frame, u8 op, struct opcodes *opcodes)
{
	const struct arch *arch = frame->arch;
	s64 size;

	switch (op) {
	case 0x00 ... 0x7f:
		size = (op % 64 + 1) * 4L;
		frame->offset += op < 0x40 ? size : -size;
		return true;
	case 0x80 ... 0x8f:
		return pop(frame, op << 12 | next_byte(opcodes) << 4);
	case 0x90 ... 0x9f:
		frame->base = op % 16;
		frame->offset = 0;
		return frame->base != arch->pc && !(frame->popped & BIT(frame->base));
	case 0xa0 ... 0xaf:
		return pop(frame, (BIT(op % 8 + 1) - 1) << 4 | (op & 8 ? BIT(arch->lr) : 0));
	case 0xb1:
		op = next_byte(opcodes);
		return op < 16 && pop(frame, op);
	case 0xb2:
		frame->offset += 0x204 + next_varint(opcodes) * 4;
		return true;
	default:
		size = vector_bytes(op, opcodes);
		frame->offset += size;
		return size;
	}
}

static void build_rule(struct virtual_frame *frame, struct rule_builder *builder)
{
	const struct arch *arch = frame->arch;

	builder->cfa = (struct rule_value){ .base = frame->base, .offset = (s32)frame->offset };
	for (u32 left = frame->popped; left; left &= left - 1) {
		struct rule_value slot = frame->slots[__builtin_ctz(left)];

		if (slot.base == frame->base) {
			slot.base = RULE_BASE_CFA;
			slot.offset -= builder->cfa.offset;
		}
		if (slot.reg == arch->lr || slot.reg == arch->pc)
			builder->return_address = slot;
		else if (arch->callee_saved & BIT(slot.reg))
			builder->saved[builder->nr_saved++] = slot;
	}
}

bool exidx_rule(const struct elf_file *file, u64 address, struct rule_builder *builder)
{
	const struct arch *arch = elf_arch(file);
	const struct elf_segment *segment =
		arch && arch->has_exidx ? elf_segment_of_type(file, PT_ARM_EXIDX) : NULL;
	size_t rank = segment ? rank_of(&segment->bytes, address) : 0;
	struct virtual_frame frame;
	struct opcodes opcodes;
	u64 end = UINT32_MAX;

	if (!rank || !open_opcodes(file, &segment->bytes, rank - 1, &opcodes))
		return false;
	frame = (struct virtual_frame){ .arch = arch, .base = arch->sp };
	for (u8 op; (op = next_byte(&opcodes)) != FINISH;) {
		if (!execute(&frame, op, &opcodes) || opcodes.more.failed ||
		    llabs(frame.offset) > MAX_FRAME_SIZE)
			return false;
	}
	if (rank < segment->bytes.size / ENTRY_SIZE)
		end = entry_start(&segment->bytes, rank);
	rule_builder_start(builder, arch, RULE_EXIDX, entry_start(&segment->bytes, rank - 1), end);
	build_rule(&frame, builder);
	return true;
}
