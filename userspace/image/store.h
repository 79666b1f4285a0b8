/* SPDX-License-Identifier: GPL-2.0-only */
/* The images of a session, one for each distinct file. Only the reading thread calls these. */
#ifndef IMAGE_STORE_H
#define IMAGE_STORE_H

#include "image/image.h"

struct elf_file;
struct function_table;
struct held_files;
struct image_store;
struct locator;

/* Returns 1 and the table if a runtime has one for @file, 0 if none has, or -ENOMEM. */
typedef int (*function_table_open_fn)(const struct elf_file *file, struct function_table **table);

/* Either argument may be NULL. Returns NULL if memory ran out. */
struct image_store *image_store_new(const char *sysroot,
				    function_table_open_fn open_function_table);
void image_store_free(struct image_store *store);

/* What finds the files of its images. */
struct locator *image_store_locator(struct image_store *store);

/* Call this before any image is loaded. */
void image_store_use_held_files(struct image_store *store, struct held_files *files);

/* Takes a reference to the image of a file, without opening it. NULL if memory ran out. */
struct image *image_store_get(struct image_store *store, const struct file_id *file);

void image_hold(struct image *image);
void image_put(struct image *image);

/* A copy of a binary's debug file has the binary's file_id, with this before the path. */
#define DEBUG_COPY_PREFIX "[debug]"

/* Adds a piece of a file that the trace holds. No worker may be running. */
int image_store_add(struct image_store *store, const struct file_record *piece,
		    struct tracedec_error *err);

/*
 * Frees the images without references, unless the trace holds them, and unmaps the pages of the
 * others. No worker may be running.
 */
void image_store_sweep(struct image_store *store);

/* The images, in the order in which they were first named. */
size_t image_store_count(const struct image_store *store);
struct image *image_store_at(const struct image_store *store, size_t index);

#endif
