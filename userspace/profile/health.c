// SPDX-License-Identifier: GPL-2.0-only
/* Collecting the facts, which health_messages.c formats. */
#include <stdio.h>

#include "symbolize/intern_cache.h"
#include "profile/health.h"

/* Beyond these limits, facts are merged or only counted. */
#define MAX_LOSSES 4096
#define MAX_NOTES 256
#define MAX_MISSING_FILES 1024

/* Losses that are closer together than this are merged. */
#define LOSS_SLACK (100 * NSEC_PER_MSEC)

void health_free(struct health *health)
{
	array_for_each(file, &health->files)
		free(file->path);
	array_for_each(note, &health->notes)
		free(note->code);
	array_free(&health->losses);
	array_free(&health->files);
	array_free(&health->notes);
	array_free(&health->entries);
	arena_free(&health->entry_text);
}

int health_add_loss(struct health *health, const struct record *record,
		    const struct tracedec_counter *counter)
{
	const struct loss loss = {
		.cause = record->loss.cause,
		.cpu = record->cpu < MAX_CPUS ? (s32)record->cpu : -1,
		.counter = counter,
		.count = record->loss.count,
		.start = record->loss.since ? min(record->loss.since, record->time) : record->time,
		.end = record->time,
	};

	if (loss.cause >= NR_LOSS_CAUSES || !loss.count)
		return 0;
	health->totals[loss.cause] += loss.count;
	for (size_t i = health->losses.count; i--;) {
		struct loss *last = &health->losses.items[i];

		if (last->cause != loss.cause || last->cpu != loss.cpu || last->counter != counter)
			continue;
		if ((health->by_interval || loss.start > last->end + LOSS_SLACK) &&
		    health->losses.count < MAX_LOSSES)
			break;
		last->count += loss.count;
		last->start = min(last->start, loss.start);
		last->end = max(last->end, loss.end);
		return 0;
	}
	return array_push(&health->losses, loss) ? 0 : -ENOMEM;
}

int health_add_note(struct health *health, const struct record *record)
{
	const char *code = record->note.code, *message = record->note.message;
	struct health_note note = { .time = record->time };
	size_t alike = 0;

	array_for_each(old, &health->notes) {
		if (strcmp(old->code, code) != 0)
			continue;
		if (!strcmp(old->message, message)) {
			old->time = record->time;
			return 0;
		}
		alike++;
	}
	/* Many notes with one code must leave room for the first note with another. */
	if (health->notes.count >= MAX_NOTES || alike >= MAX_NOTES / 8) {
		health->notes_left_out++;
		return 0;
	}
	if (asprintf(&note.code, "%s%c%s", code, 0, message) < 0)
		return -ENOMEM;
	note.message = note.code + strlen(code) + 1;
	if (array_push(&health->notes, note))
		return 0;
	free(note.code);
	return -ENOMEM;
}

int health_add_missing_file(struct health *health, const struct tracedec_module *module, u64 time)
{
	struct missing_file added = { .state = module_state(module), .stacks = 1, .last = time };
	const char *path = module->path;

	if (health->files.count >= MAX_MISSING_FILES)
		path = "other files";
	array_for_each(file, &health->files) {
		if (health->by_interval && file->last / NSEC_PER_SEC != time / NSEC_PER_SEC &&
		    path == module->path)
			continue;
		if (file->state == added.state &&
		    (!strcmp(file->path, module->path) || !strcmp(file->path, path))) {
			file->stacks++;
			file->last = time;
			return 0;
		}
	}
	added.path = strdup(path);
	if (added.path && array_push(&health->files, added))
		return 0;
	free(added.path);
	return -ENOMEM;
}
