// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/v8/translation.h"

/* TranslationOpcode, in src/deoptimizer/translation-opcode.h. Frames come first. */
#define NR_INTERPRETED_FRAME_OPCODES 2
#define NR_JS_FRAME_OPCODES 4
#define BEGIN_WITHOUT_FEEDBACK 14
#define BEGIN_WITH_FEEDBACK 15
#define MATCH_PREVIOUS 44
#define NR_OPCODES 45

#define MAX_OPERANDS 6

static const char operand_counts[NR_OPCODES + 1] = "643321343331003311101111111111111111101111121";

struct translation_op {
	u8 opcode;
	u32 operands[MAX_OPERANDS];
};

/**
 * struct translation_iterator - a position in a translation
 * @own: its next operation
 * @basis: the operation with the same number in the earlier translation from which it copies
 * @to_copy: how many more operations it takes from there
 */
struct translation_iterator {
	struct cursor own;
	struct cursor basis;
	u32 to_copy;
};

/* A byte beyond the opcodes is short for MATCH_PREVIOUS and its count. */
static void read_operation(struct cursor *cur, struct translation_op *operation)
{
	u8 byte = cursor_u8(cur);

	*operation = (struct translation_op){ .opcode = min(byte, (u8)MATCH_PREVIOUS) };
	if (byte >= NR_OPCODES) {
		operation->operands[0] = byte - NR_OPCODES;
		return;
	}
	for (int i = 0; i < operand_counts[byte] - '0'; i++)
		operation->operands[i] = cursor_varint(cur);
}

static bool next_operation(struct translation_iterator *translation,
			   struct translation_op *operation)
{
	struct translation_op of_basis;

	read_operation(&translation->basis, &of_basis);
	if (!translation->to_copy) {
		read_operation(&translation->own, operation);
		if (operation->opcode != MATCH_PREVIOUS)
			return !translation->own.failed;
		translation->to_copy = operation->operands[0];
	}
	*operation = of_basis;
	return translation->to_copy-- && !translation->basis.failed;
}

/* The sign is in the lowest bit. */
static s32 signed_operand(u32 operand)
{
	return operand & 1 ? -(s32)(operand >> 1) : (s32)(operand >> 1);
}

size_t v8_read_translation(struct cursor translations, u32 index, u32 *budget,
			   struct v8_translated_frame frames[MAX_TRANSLATED_FRAMES])
{
	struct translation_iterator translation = { .own = translations, .basis = translations };
	struct translation_op begin, operation;
	u32 lookback, js_frames;
	size_t count = 0;

	cursor_take(&translation.own, index);
	read_operation(&translation.own, &begin);
	if (begin.opcode != BEGIN_WITHOUT_FEEDBACK && begin.opcode != BEGIN_WITH_FEEDBACK)
		return 0;
	lookback = begin.operands[0];
	js_frames = signed_operand(begin.operands[2]);
	cursor_take(&translation.basis, lookback ? index - lookback : UINT64_MAX);
	read_operation(&translation.basis, &begin);

	while (js_frames) {
		if (!*budget || count == MAX_TRANSLATED_FRAMES ||
		    !next_operation(&translation, &operation))
			return 0;
		--*budget;
		js_frames -= operation.opcode < NR_JS_FRAME_OPCODES;
		if (operation.opcode < NR_INTERPRETED_FRAME_OPCODES)
			frames[count++] = (struct v8_translated_frame){
				signed_operand(operation.operands[0]),
				signed_operand(operation.operands[1]),
				signed_operand(operation.operands[2]),
			};
	}
	return count;
}
