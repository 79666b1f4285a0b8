// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/hotspot/blob_step.h"
#include "runtime/hotspot/site.h"

/* A PcDesc is four numbers of 32 bits. The first two are an offset in the code and in the scopes. */
#define PC_DESC_SIZE 16
#define NO_SCOPE 0

#define MAX_INLINE_LEVELS 128
#define MAX_INSNS_TO_SCOPE 512

struct pc_desc {
	s32 offset;
	u32 scope;
};

static struct pc_desc pc_desc_at(const struct nmethod *nmethod, size_t index)
{
	struct pc_desc desc;

	memcpy(&desc, nmethod->pc_descs.pos + index * PC_DESC_SIZE, sizeof(desc));
	return desc;
}

static const struct pc_desc no_pc_desc = { INT32_MAX, NO_SCOPE };

static size_t nr_pc_descs(const struct nmethod *nmethod)
{
	return cursor_left(&nmethod->pc_descs) / PC_DESC_SIZE;
}

static size_t nr_pc_descs_before(const struct nmethod *nmethod, u64 offset)
{
	size_t low = 0, high = nr_pc_descs(nmethod);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pc_desc_at(nmethod, middle).offset < (s64)offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The first PcDesc with a scope at or after @offset. */
static struct pc_desc next_pc_desc(const struct nmethod *nmethod, u64 offset)
{
	size_t index = nr_pc_descs_before(nmethod, offset);

	if (index < nr_pc_descs(nmethod) && pc_desc_at(nmethod, index).scope != NO_SCOPE)
		return pc_desc_at(nmethod, index);
	return no_pc_desc;
}

static u32 previous_scope(const struct nmethod *nmethod, u64 offset)
{
	size_t index = nr_pc_descs_before(nmethod, offset);

	return index ? pc_desc_at(nmethod, index - 1).scope : NO_SCOPE;
}

/*
 * Unless the JVM runs with -XX:+DebugNonSafepoints, only calls and safepoints have a scope. Other
 * code takes that of the next one that it comes to. The next by address would often be a cold block
 * of another inlined method.
 *
 * *@call_after_loop is set if the next one is a call, and the way to it leaves a loop that has none.
 */
static struct pc_desc next_safepoint(const struct jvm *jvm, const struct code_blob *blob,
				     u64 offset, bool *call_after_loop)
{
	struct pc_desc next = next_pc_desc(&blob->nmethod, offset);
	bool left_loop = false;
	struct insn insn;

	for (unsigned int i = 0; i < MAX_INSNS_TO_SCOPE; i++) {
		u64 target;

		if ((s64)offset >= next.offset)
			return next;
		if (!nmethod_decode(jvm, blob, offset, &insn) || insn.kind == INSN_RETURN)
			break;
		offset += insn.size;
		*call_after_loop = left_loop && insn.kind == INSN_CALL;
		if ((s64)offset >= next.offset ||
		    (insn.kind != INSN_JUMP && insn.kind != INSN_BRANCH))
			continue;
		target = insn.target - blob->code.start;
		if (target >= blob->code.size && insn.kind == INSN_JUMP)
			break;
		/* A loop is taken to go round again if it has a safepoint. */
		if (insn.kind == INSN_JUMP ||
		    (target < offset &&
		     next_pc_desc(&blob->nmethod, target).offset < (s64)offset)) {
			offset = target;
			next = next_pc_desc(&blob->nmethod, offset);
		} else if (target < offset) {
			left_loop = true;
		}
	}
	return no_pc_desc;
}

/* Returns the number of scopes from @offset outwards, or 0 if they are malformed. */
static u32 read_scopes(const struct jvm *jvm, const struct nmethod *nmethod, u32 offset,
		       struct scope *scopes)
{
	u32 count;

	for (count = 0; offset != NO_SCOPE; count++) {
		struct cursor cur = nmethod->scopes, metadata = nmethod->metadata;
		u32 index, bci;

		cursor_take(&cur, offset);
		offset = vm_unsigned5(&jvm->layout, &cur);
		index = vm_unsigned5(&jvm->layout, &cur);
		/* It is stored plus one, and -1 is the entry of the method. */
		bci = vm_unsigned5(&jvm->layout, &cur);
		cursor_take_array(&metadata, index - 1, sizeof(u64));
		if (count == MAX_INLINE_LEVELS || cur.failed)
			return 0;
		scopes[count] = (struct scope){ .address = cursor_u64(&metadata),
						.bci = bci ? bci - 1 : 0 };
	}
	return count;
}

static bool follows_call(const struct jvm *jvm, const struct code_blob *blob, u64 offset)
{
	size_t before = min(offset, (u64)MAX_INSN_SIZE);
	struct insn call;

	return jvm->process->arch->call_before(blob->nmethod.code.pos + offset - before, before,
					       blob->code.start + offset, &call);
}

/* Drops the inner @scopes that the scope at @other_offset lacks, and returns how many are left. */
static u32 keep_common_scopes(const struct jvm *jvm, const struct nmethod *nmethod,
			      u32 other_offset, struct scope *scopes, u32 count)
{
	struct scope others[MAX_INLINE_LEVELS];
	u32 other = read_scopes(jvm, nmethod, other_offset, others), first = count - 1;

	while (first && other > 1 && scopes[first].bci == others[other - 1].bci &&
	       scopes[first - 1].address == others[other - 2].address) {
		first--;
		other--;
	}
	if (!other || scopes[first].bci != others[other - 1].bci)
		scopes[first].bci = BCI_UNKNOWN;
	memmove(scopes, scopes + first, (count - first) * sizeof(*scopes));
	return count - first;
}

/*
 * A loop without a safepoint may run for long, and the call after it may be in any method. Only the
 * methods that were running before the loop too are certain.
 */
static u32 scopes_at(const struct jvm *jvm, const struct code_blob *blob, u64 offset,
		     struct scope *scopes)
{
	const struct nmethod *nmethod = &blob->nmethod;
	bool call_after_loop = false;
	struct pc_desc next = next_safepoint(jvm, blob, offset, &call_after_loop);
	u32 count = read_scopes(jvm, nmethod, next.scope, scopes);

	if (count && call_after_loop)
		return keep_common_scopes(jvm, nmethod, previous_scope(nmethod, offset), scopes,
					  count);
	return count;
}

static u32 describe_compiled(const struct jvm *jvm, u64 pc, bool interrupted, struct site *site,
			     struct scope *scopes)
{
	const struct code_blob *blob = site->blob;
	u64 offset = pc - blob->code.start;
	bool in_prologue = interrupted && nmethod_in_prologue(blob, offset);
	u32 count = 0;

	site->is_return = next_pc_desc(&blob->nmethod, offset).offset == (s64)offset ||
			  follows_call(jvm, blob, offset);
	if (!in_prologue && (interrupted || site->is_return))
		count = scopes_at(jvm, blob, offset, scopes);
	if (count)
		return count;
	scopes[0] =
		(struct scope){ .address = blob->nmethod.method,
				.bci = in_prologue && !blob->nmethod.osr_entry ? 0 : BCI_UNKNOWN };
	return 1;
}

static struct site *make_site(struct jvm *jvm, struct code_blob *blob, u64 pc, bool interrupted)
{
	struct site site = { .blob = blob,
			     .is_return = true,
			     .step = blob_step(jvm, blob, pc, interrupted) };
	struct scope scopes[MAX_INLINE_LEVELS];
	struct site *copy;

	if (!blob->stub)
		site.nr_scopes = describe_compiled(jvm, pc, interrupted, &site, scopes);
	copy = jvm_alloc(jvm, sizeof(site) + site.nr_scopes * sizeof(*scopes));
	if (!copy)
		return NULL;
	*copy = site;
	memcpy(copy->scopes, scopes, site.nr_scopes * sizeof(*scopes));
	return copy;
}

struct site *site_at(struct jvm *jvm, u64 pc, bool interrupted)
{
	struct site_entry key = { pc, interrupted, NULL };
	struct site_entry *entry = table_find(&jvm->cache.sites, &key);
	struct code_blob *blob;

	if (entry && !entry->site->blob->dead && cookie_holds(jvm, &entry->site->blob->cookie))
		return entry->site;
	blob = code_blob_at(jvm, pc);
	key.site = blob ? make_site(jvm, blob, pc, interrupted) : NULL;
	entry = key.site ? jvm_table_add(jvm, &jvm->cache.sites, &key) : NULL;
	if (entry)
		entry->site = key.site;
	return key.site;
}
