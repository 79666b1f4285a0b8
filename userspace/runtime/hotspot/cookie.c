// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "base/hash.h"
#include "runtime/hotspot/cookie.h"

#define FIRST_VERSION_WITHOUT_SWEEPER 20

/* The sweeper runs without a pause only when the code cache is nearly full, as a small one is. */
#define SMALL_CODE_CACHE (16 * MIB)
#define SWEEPS_NS (250 * NSEC_PER_MSEC)
#define QUICK_SWEEPS_NS (5 * NSEC_PER_MSEC)

/* A reuse within this time of the last use counts as quick, and is remembered for as long. */
#define QUICK_REUSE_NS NSEC_PER_SEC

/* Redefining a class frees methods too, so no copy goes unchecked for longer than this. */
#define MAX_UNCHECKED_NS NSEC_PER_SEC

static bool has_sweeper(const struct jvm *jvm)
{
	return jvm->layout.version < FIRST_VERSION_WITHOUT_SWEEPER;
}

bool cookie_reuse_is_quick(const struct jvm *jvm)
{
	return jvm->process->now < jvm->quick_reuse_until ||
	       (has_sweeper(jvm) && jvm->code_cache.size <= SMALL_CODE_CACHE);
}

/* The time from which anything that has been on a stack cannot have been replaced by @now. */
static u64 unreplaced_since(const struct jvm *jvm, const struct cookie *cookie, u64 now)
{
	u64 sweeps = cookie_reuse_is_quick(jvm) ? QUICK_SWEEPS_NS : SWEEPS_NS;

	if (cookie->is_code && has_sweeper(jvm))
		return max(jvm->collections_since, now - min(now, sweeps));
	return jvm->collections_since;
}

bool cookie_count_collections(struct jvm *jvm)
{
	u32 count;

	if (!runtime_read(jvm->process, jvm->collected_heap + jvm->layout.total_collections, &count,
			  sizeof(count)))
		return false;
	if (count != jvm->collections)
		jvm->collections_since = clock_now();
	jvm->collections = count;
	return true;
}

static u64 hash_part(u64 hash, const void *bytes, size_t size)
{
	return hash_pair(hash, hash_bytes(bytes, size));
}

void cookie_add(struct cookie *cookie, u64 address, const void *bytes, size_t size)
{
	size = min(size, (size_t)UINT8_MAX);
	cookie->addresses[cookie->nr_parts] = address;
	cookie->sizes[cookie->nr_parts++] = size;
	cookie->hash = hash_part(cookie->hash, bytes, size);
}

static bool bytes_are_same(struct jvm *jvm, const struct cookie *cookie)
{
	struct remote_range ranges[MAX_COOKIE_PARTS];
	u8 bytes[MAX_COOKIE_PARTS][UINT8_MAX];
	u64 hash = 0;

	for (u8 i = 0; i < cookie->nr_parts; i++)
		ranges[i] =
			(struct remote_range){ cookie->addresses[i], bytes[i], cookie->sizes[i] };
	if (runtime_read_ranges(jvm->process, ranges, cookie->nr_parts) < cookie->nr_parts)
		return false;
	for (u8 i = 0; i < cookie->nr_parts; i++)
		hash = hash_part(hash, bytes[i], cookie->sizes[i]);
	return hash == cookie->hash;
}

bool cookie_seal(struct jvm *jvm, struct cookie *cookie)
{
	if (!bytes_are_same(jvm, cookie) || !cookie_count_collections(jvm))
		return false;
	cookie->valid_from = unreplaced_since(jvm, cookie, clock_now());
	cookie->checked = jvm->process->now;
	return true;
}

bool cookie_check(struct jvm *jvm, struct cookie *cookie)
{
	u64 now = jvm->process->now, last_seen = max(cookie->checked, cookie->on_stack);

	if (now - cookie->checked < MAX_UNCHECKED_NS && cookie->on_stack &&
	    cookie->on_stack >= unreplaced_since(jvm, cookie, now))
		return true;
	if (bytes_are_same(jvm, cookie)) {
		cookie->checked = now;
		return true;
	}
	/* A process that has ended cannot be asked. Its last moments are taken to free nothing. */
	if (!cookie_count_collections(jvm))
		return jvm->process->read_budget && !cookie_reuse_is_quick(jvm);
	if (now - last_seen < QUICK_REUSE_NS)
		jvm->quick_reuse_until = now + QUICK_REUSE_NS;
	return false;
}
