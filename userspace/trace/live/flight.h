/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flight ring: a chunk sink that holds the newest batches of a trace in memory.
 *
 * Batches that leave it are folded into a checkpoint, from which a snapshot starts. Besides the
 * bytes asked for, memory goes only to what is alive at the start of the time that it holds. Any thread may
 * take a snapshot while the writer's thread goes on.
 */
#ifndef TRACE_LIVE_FLIGHT_H
#define TRACE_LIVE_FLIGHT_H

#include "trace/tdc/renumberer.h"

#define FLIGHT_MIN_SIZE MIB

struct flight;
struct flight_snapshot;

/*
 * Keeps at most @bytes, or the newest batch if that is more. Unless @span_ns is 0, it also lets go
 * of batches that ended longer ago than that. Fewer than FLIGHT_MIN_SIZE bytes are refused.
 */
int flight_new(u64 bytes, u64 span_ns, struct flight **result, struct tracedec_error *err);
void flight_free(struct flight *flight);

struct chunk_sink *flight_sink(struct flight *flight);

/* Copies of binaries expire with their batches, for a recorder that makes them anew for each file. */
void flight_forget_copies(struct flight *flight);

/* When the last expired batch ended, or 0. */
u64 flight_start(struct flight *flight);

/* Lets all batches expire, and writes the start of a file that takes the next ones. */
int flight_write_continuation(struct flight *flight, struct renumberer *out,
			      struct tracedec_error *err);

/* The bytes in the ring and in its checkpoint. */
size_t flight_size(struct flight *flight);

/* Takes hold of every whole batch. It copies none, and the snapshot may outlive the ring. */
int flight_snapshot(struct flight *flight, struct flight_snapshot **result,
		    struct tracedec_error *err);

/* Writes a complete .tdc file. This is the slow part: keep it off the recorder's thread. */
int flight_snapshot_write(const struct flight_snapshot *snapshot, struct chunk_sink *out,
			  struct tracedec_error *err);

/* The same, after the assets that @out has been given. */
int flight_snapshot_append(const struct flight_snapshot *snapshot, struct renumberer *out,
			   struct tracedec_error *err);

u64 flight_snapshot_samples(const struct flight_snapshot *snapshot);
void flight_snapshot_free(struct flight_snapshot *snapshot);

#endif
