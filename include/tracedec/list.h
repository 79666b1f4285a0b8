/* SPDX-License-Identifier: GPL-2.0-only */
/* The events that this machine or a file offers. */
#ifndef TRACEDEC_LIST_H
#define TRACEDEC_LIST_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <tracedec/error.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRACEDEC_LIST_JSON (1U << 0) /* write one line of JSON */

/**
 * struct tracedec_list_opts - what to list; zero means the default in every member
 * @size: sizeof(struct tracedec_list_opts)
 * @flags: TRACEDEC_LIST_*
 * @pid: look for a file as this process sees it
 * @pattern: a part of the names, or a shell pattern. Functions and USDT probes are listed only for
 *	"kprobe:PATTERN", "uprobe:FILE[:PATTERN]", "usdt:FILE[:PATTERN]" and the path of a file.
 */
struct tracedec_list_opts {
	size_t size;
	uint32_t flags;
	int32_t pid;
	const char *pattern;
};

/**
 * tracedec_list_events() - write the names that &tracedec_record_event.name can have
 * @opts: what to list, or NULL
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, -ESRCH if nothing matches, or another negative errno value.
 */
int tracedec_list_events(const struct tracedec_list_opts *opts, FILE *out,
			 struct tracedec_error *err);

#ifdef __cplusplus
}
#endif

#endif
