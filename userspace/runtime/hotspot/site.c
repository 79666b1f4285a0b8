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

/* The first PcDesc with a scope at or after @offset. */
static struct pc_desc next_pc_desc(const struct nmethod *nmethod, u64 offset)
{
	size_t count = cursor_left(&nmethod->pc_descs) / PC_DESC_SIZE, low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pc_desc_at(nmethod, middle).offset < (s64)offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < count && pc_desc_at(nmethod, low).scope != NO_SCOPE)
		return pc_desc_at(nmethod, low);
	return (struct pc_desc){ INT32_MAX, NO_SCOPE };
}

/*
 * Unless the JVM runs with -XX:+DebugNonSafepoints, only calls and safepoints have a scope. Other
 * code takes that of the next one that it comes to. The next by address would often be a cold block
 * of another inlined method.
 */
static u32 scope_of_next_safepoint(const struct jvm *jvm, const struct code_blob *blob, u64 offset)
{
	struct pc_desc next = next_pc_desc(&blob->nmethod, offset);
	struct insn insn;

	for (unsigned int i = 0; i < MAX_INSNS_TO_SCOPE; i++) {
		u64 target;

		if ((s64)offset >= next.offset)
			return next.scope;
		if (!nmethod_decode(jvm, blob, offset, &insn) || insn.kind == INSN_RETURN)
			break;
		offset += insn.size;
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
		}
	}
	return NO_SCOPE;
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
		count = read_scopes(jvm, &blob->nmethod, scope_of_next_safepoint(jvm, blob, offset),
				    scopes);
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
