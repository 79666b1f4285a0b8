// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"
#include "output/labels.h"
#include "output/text.h"

/* Remembers the label of a frame or a text by its address. */
struct known_label {
	const void *source;
	u32 kind; /* of a text; 0 for a frame */
	u32 number; /* the label's index plus one */
};

void labels_init(struct labels *labels, enum label_style style)
{
	*labels = (struct labels){ .all = TABLE(struct label, collisions),
				   .known = TABLE(struct known_label, kind),
				   .style = style };
}

void labels_free(struct labels *labels)
{
	table_free(&labels->all);
	table_free(&labels->known);
	arena_free(&labels->names);
	buffer_free(&labels->scratch);
}

int label_order(const struct label *a, const struct label *b)
{
	int order = strcmp(a->name, b->name);

	if (!order)
		order = strcmp(a->module, b->module);
	order = order ?: strcmp(a->file ?: "", b->file ?: "");
	order = order ?: compare(a->line, b->line);
	return order ?: compare(a->kind, b->kind);
}

static u32 out_of_memory(struct labels *labels)
{
	labels->failed = true;
	return 0;
}

static u32 intern(struct labels *labels, struct label wanted)
{
	wanted.size = strlen(wanted.name);
	wanted.hash = hash_pair(hash_bytes(wanted.name, wanted.size),
				hash_bytes(wanted.module, strlen(wanted.module)) + wanted.line);
	for (;; wanted.collisions++) {
		struct label *label = table_add(&labels->all, &wanted);

		if (!label)
			return out_of_memory(labels);
		if (!label->name)
			*label = wanted;
		else if (label_order(label, &wanted))
			continue;
		return table_index(&labels->all, label);
	}
}

/* Only the text tells folded frames apart, so all of them are of one kind. */
static u32 intern_folded(struct labels *labels, const char *name, u32 kind)
{
	struct buffer *text = &labels->scratch;
	const char *copy;

	buffer_clear(text);
	text_append_folded(text, *name ? name : "[unnamed]");
	if (kind == TRACEDEC_CODE_KERNEL)
		text_append(text, "_[k]");
	else if (kind == TRACEDEC_CODE_JIT || kind == TRACEDEC_CODE_EMULATED)
		text_append(text, "_[j]");
	copy = text->failed ? NULL : arena_copy(&labels->names, text->data, text->size);
	return copy ? intern(labels,
			     (struct label){ .name = copy, .module = "", .kind = LABEL_TEXT }) :
		      out_of_memory(labels);
}

static u32 label_of(struct labels *labels, const char *name, const char *module, u32 kind)
{
	if (labels->style == LABEL_FOLDED)
		return intern_folded(labels, name, kind);
	return intern(labels, (struct label){ .name = name, .module = module, .kind = kind });
}

static u32 label_of_frame(struct labels *labels, const struct tracedec_frame *frame)
{
	const struct tracedec_module *module = frame->module;

	if (frame->flags & TRACEDEC_FRAME_GAP)
		return label_of(labels, frame->name, "", LABEL_GAP);
	if (labels->style == LABEL_LINES)
		return intern(labels, (struct label){ .name = frame->name,
						      .module = module->name,
						      .file = frame->file,
						      .line = frame->line,
						      .kind = module->code });
	return label_of(labels, labels->style == LABEL_MODULES ? module->name : frame->name,
			module->name, module->code);
}

u32 labels_frame(struct labels *labels, const struct tracedec_frame *frame)
{
	struct known_label *known = table_add(&labels->known, &(struct known_label){ frame, 0, 0 });

	if (unlikely(!known))
		return out_of_memory(labels);
	if (unlikely(!known->number)) {
		u32 index = label_of_frame(labels, frame);

		if (labels->failed)
			return 0;
		labels_at(labels, index)->called |= !(frame->flags & TRACEDEC_FRAME_INLINED);
		known->number = index + 1;
	}
	return known->number - 1;
}

u32 labels_text(struct labels *labels, const char *text, u32 kind)
{
	struct known_label *known =
		table_add(&labels->known, &(struct known_label){ text, kind, 0 });

	if (!known)
		return out_of_memory(labels);
	if (!known->number)
		known->number = label_of(labels, text, "", kind) + 1;
	return known->number - 1;
}

u32 labels_copy(struct labels *labels, const struct label *label)
{
	u32 count = labels->all.count;
	u32 index = label_of(labels, label->name, label->module, label->kind);
	struct label *added;

	if (labels->all.count == count)
		return index;
	added = labels_at(labels, index);
	added->name = arena_strdup(&labels->names, added->name);
	added->module = arena_strdup(&labels->names, added->module);
	if (added->name && added->module)
		return index;
	added->name = added->module = "";
	return out_of_memory(labels);
}
