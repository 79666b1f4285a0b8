/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The agent sums a live session by interval, and pushes each sum to a profile store.
 *
 * The recorder's thread drains the rings. The caller's thread decodes, sums, and writes requests
 * into the spool. The sender's thread takes them from there, so a slow server holds up neither.
 * The agent is a part of the program, and not of the library.
 */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include <tracedec/record.h>

#include "base/types.h"

struct agent;

/* The values of --protocol, ending with NULL. */
extern const char *const agent_protocol_names[];

/**
 * struct agent_opts - what to push, and where; it outlives the agent
 * @record: what to record; with @keep, snapshots can be written
 * @url: the server's base
 * @protocol: an index into agent_protocol_names
 * @every_ns: the length of an interval
 * @blocked: push blocked time too
 * @labels: each "KEY=VALUE"; NULL, or a list that ends with NULL
 * @headers: each "NAME: VALUE"; likewise
 * @token_file: holds a bearer token, and is read for each request; or NULL
 * @ca_file: the certificates to trust in place of the system's, or NULL
 * @spool: a directory, or NULL for a temporary one
 * @spool_size: the most bytes in it
 * @snapshot_path: snapshots get this name and a number
 * @print_line: prints a line for the user, on any thread
 */
struct agent_opts {
	const struct tracedec_record_opts *record;
	const char *url;
	u32 protocol;
	u64 every_ns;
	bool blocked;
	const char *const *labels;
	const char *const *headers;
	const char *token_file;
	const char *ca_file;
	const char *spool;
	u64 spool_size;
	const char *snapshot_path;
	void (*print_line)(const char *format, ...) __printf(1, 2);
};

/* Checks all the options, and only then starts the capture and its command. */
int agent_open(const struct agent_opts *opts, struct agent **result, struct tracedec_error *err);
void agent_close(struct agent *agent);

/* Runs until the capture ends, and makes a last push. @command_status is as in a record summary. */
int agent_run(struct agent *agent, s64 *command_status, struct tracedec_error *err);

/* These two are async-signal-safe. */
void agent_stop(struct agent *agent);
void agent_request_snapshot(struct agent *agent);

#endif
