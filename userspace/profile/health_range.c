// SPDX-License-Identifier: GPL-2.0-only
/* The health of a part of a live session, and forgetting the old parts. */
#include "profile/health.h"

/* These tell of how the recording works from then on, and not of something that happened. */
static bool is_lasting(const struct health_note *note)
{
	static const char *const codes[] = { "event-fallback", "throttled",
					     "kernel-symbols-hidden" };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		if (!strcmp(note->code, codes[i]))
			return true;
	}
	return false;
}

void health_expire(struct health *health, u64 time)
{
	size_t losses = 0, files = 0, notes = 0;

	array_for_each(loss, &health->losses) {
		if (loss->end >= time)
			health->losses.items[losses++] = *loss;
	}
	array_for_each(file, &health->files) {
		if (file->last >= time)
			health->files.items[files++] = *file;
		else
			free(file->path);
	}
	array_for_each(note, &health->notes) {
		if (note->time >= time || is_lasting(note))
			health->notes.items[notes++] = *note;
		else
			free(note->code);
	}
	health->losses.count = losses;
	health->files.count = files;
	health->notes.count = notes;
}

void health_age_stacks(struct health *health)
{
	health->earlier_stacks = health->stacks;
	health->stacks = (struct stack_quality){};
}

static bool add_file(struct health *part, const struct missing_file *added)
{
	array_for_each(file, &part->files) {
		if (file->state == added->state && !strcmp(file->path, added->path)) {
			file->stacks += added->stacks;
			return true;
		}
	}
	return array_push(&part->files, *added);
}

/* The part borrows its strings. */
static bool select_part(struct health *part, const struct health *whole, u64 from, u64 until)
{
	bool ok = true;

	array_for_each(loss, &whole->losses) {
		if (loss->end <= from || loss->end > until)
			continue;
		part->totals[loss->cause] += loss->count;
		ok = ok && array_push(&part->losses, *loss);
	}
	array_for_each(file, &whole->files) {
		if (file->last > from && file->last <= until)
			ok = ok && add_file(part, file);
	}
	array_for_each(note, &whole->notes) {
		if ((note->time > from || is_lasting(note)) && note->time <= until)
			ok = ok && array_push(&part->notes, *note);
	}
	part->notes_left_out = whole->notes_left_out;
	part->stacks = whole->stacks.samples < whole->earlier_stacks.samples ?
			       whole->earlier_stacks :
			       whole->stacks;
	return ok;
}

int health_format_range(struct health *health, const struct health_context *context, u64 from,
			u64 until, u64 *lost)
{
	struct health part = { .entries = health->entries, .entry_text = health->entry_text };
	struct coverage coverage = *context->coverage;
	struct health_context ranged = *context;
	int ret = -ENOMEM;

	while (coverage.runs.count && coverage.runs.items->end <= from) {
		coverage.runs.items++;
		coverage.runs.count--;
	}
	while (coverage.runs.count && coverage.runs.items[coverage.runs.count - 1].start > until)
		coverage.runs.count--;
	ranged.coverage = &coverage;
	ranged.whole = health;
	if (select_part(&part, health, from, until))
		ret = health_format(&part, &ranged);
	*lost = health_samples_lost(&part);
	health->entries = part.entries;
	health->entry_text = part.entry_text;
	array_free(&part.losses);
	array_free(&part.files);
	array_free(&part.notes);
	return ret;
}
