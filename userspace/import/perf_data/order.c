// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf drains one CPU's ring after another, and marks the end of each such round. Nothing that comes
 * after a mark is older than the newest record before the previous mark, so two rounds are all
 * that must be held to sort the file. Old perf wrote no marks; there the older half of the queue
 * is released whenever it reaches a limit.
 *
 * A record that is late all the same, or has no time, gets the time of the last one that was released.
 */
#include "import/perf_data/order.h"

#define MAX_QUEUED_RECORDS (1U << 21)
#define MAX_QUEUED_BYTES (256 * MIB)

static int by_time(const void *left, const void *right)
{
	const struct perf_item *a = left, *b = right;

	return compare(a->time, b->time) ?: compare(a->number, b->number);
}

static void sort(struct perf_order *order)
{
	const struct perf_item *items = order->queue.items;

	for (size_t i = 1; i < order->queue.count; i++) {
		if (items[i].time < items[i - 1].time) {
			array_sort(&order->queue, by_time);
			return;
		}
	}
}

static void forget_taken(struct perf_order *order)
{
	if (!order->taken)
		return;
	order->queue.count -= order->taken;
	memmove(order->queue.items, order->queue.items + order->taken,
		order->queue.count * sizeof(*order->queue.items));
	order->taken = 0;
	order->ready = 0;
}

static void release_until(struct perf_order *order, u64 time)
{
	while (order->ready < order->queue.count && order->queue.items[order->ready].time <= time)
		order->floor = order->queue.items[order->ready++].time;
}

bool perf_order_add(struct perf_order *order, struct perf_item item)
{
	forget_taken(order);
	item.time = max(item.time, order->floor);
	item.number = order->count++;
	if (!array_push(&order->queue, item))
		return false;
	perf_chunk_get(item.chunk);
	order->latest = max(order->latest, item.time);
	order->bytes += item.record.size;

	if (order->queue.count >= MAX_QUEUED_RECORDS || order->bytes >= MAX_QUEUED_BYTES) {
		sort(order);
		release_until(order, order->queue.items[order->queue.count / 2].time);
	}
	return true;
}

void perf_order_end_round(struct perf_order *order)
{
	forget_taken(order);
	sort(order);
	release_until(order, order->round_latest);
	order->round_latest = order->latest;
}

void perf_order_end_file(struct perf_order *order)
{
	order->round_latest = order->latest;
	perf_order_end_round(order);
}

const struct perf_item *perf_order_take(struct perf_order *order)
{
	const struct perf_item *item;

	if (order->taken == order->ready)
		return NULL;
	item = &order->queue.items[order->taken++];
	order->bytes -= item->record.size;
	return item;
}

void perf_order_free(struct perf_order *order)
{
	for (size_t i = order->taken; i < order->queue.count; i++)
		perf_chunk_put(order->queue.items[i].chunk);
	array_free(&order->queue);
}
