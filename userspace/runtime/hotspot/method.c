// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "runtime/hotspot/method.h"

#define HAS_LINE_TABLE 1 /* in the flags of a ConstMethod */
#define LINE_TABLE_END 0
#define LINE_TABLE_ESCAPE 0xff

/* Other tables follow the lines, and only the end of the last is known. */
#define MAX_LINE_TABLE (32 * KIB)

#define MAX_SYMBOL (MAX_MANAGED_NAME / 2)

struct method_names {
	char klass[MAX_SYMBOL];
	char name[MAX_SYMBOL];
	char file[MAX_SYMBOL];
};

/* Follows the pointer at @slot to a Symbol. Both become parts of @cookie, unless that is NULL. */
static bool read_symbol(struct jvm *jvm, u64 slot, char text[MAX_SYMBOL], struct cookie *cookie)
{
	u64 symbol, body;
	u16 length;

	if (!runtime_read_word(jvm->process, slot, &symbol) ||
	    !runtime_read(jvm->process, symbol + jvm->layout.symbol.length, &length,
			  sizeof(length)))
		return false;
	length = min(length, (u16)(MAX_SYMBOL - 1));
	body = symbol + jvm->layout.symbol.body;
	if (!length || !runtime_read(jvm->process, body, text, length) || memchr(text, 0, length))
		return false;
	text[length] = '\0';
	if (cookie) {
		cookie_add(cookie, slot, &symbol, sizeof(symbol));
		cookie_add(cookie, body, text, length);
	}
	return true;
}

static bool read_names(struct jvm *jvm, const struct vm_object *const_method,
		       struct method_names *names, struct cookie *cookie)
{
	const struct vm_layout *layout = &jvm->layout;
	u64 pool = vm_field(const_method, u64, layout->const_method.constants);
	u64 entries = pool + layout->constant_pool.size, klass;
	u16 name_index = vm_field(const_method, u16, layout->const_method.name_index), file_index;
	struct vm_object header;

	if (!vm_object_read(jvm->process, pool, layout->constant_pool.size, &header))
		return false;
	klass = vm_field(&header, u64, layout->constant_pool.holder);
	/* Another class may have the same pool, while the freed Klass still has its old name. */
	cookie_add(cookie, pool + layout->constant_pool.holder, &klass, sizeof(klass));
	if (!read_symbol(jvm, klass + layout->klass.name, names->klass, cookie) ||
	    !read_symbol(jvm, entries + name_index * sizeof(u64), names->name, cookie))
		return false;
	file_index = vm_field(&header, u16, layout->constant_pool.source_file_index);
	if (layout->klass.source_file_index &&
	    !runtime_read(jvm->process, klass + layout->klass.source_file_index, &file_index,
			  sizeof(file_index)))
		return false;
	names->file[0] = '\0';
	return !file_index ||
	       read_symbol(jvm, entries + file_index * sizeof(u64), names->file, NULL);
}

/* The name of a hidden class ends in its address, which would differ from run to run. */
static struct managed_function *make_function(struct jvm *jvm, struct method_names *names)
{
	char name[2 * MAX_SYMBOL], file[2 * MAX_SYMBOL] = "";
	char *address = strstr(names->klass, "+0x");

	if (address)
		*address = '\0';
	if (names->file[0])
		snprintf(file, sizeof(file), "%.*s%s", (int)(basename(names->klass) - names->klass),
			 names->klass, names->file);
	for (char *slash = names->klass; (slash = strchr(slash, '/'));)
		*slash = '.';
	snprintf(name, sizeof(name), "%s.%s", names->klass, names->name);
	return jvm_new_function(jvm, name, names->klass, file);
}

static struct java_method *read_method(struct jvm *jvm, u64 address)
{
	const struct vm_layout *layout = &jvm->layout;
	struct java_method method = { .last_bci = BCI_UNKNOWN - 1 }, *copy;
	u64 slot = address + layout->method.const_method, const_method, lines, end;
	struct method_names names;
	struct vm_object header;

	if (!runtime_read_word(jvm->process, slot, &const_method) ||
	    !vm_object_read(jvm->process, const_method, layout->const_method.size, &header) ||
	    !read_names(jvm, &header, &names, &method.cookie))
		return NULL;
	cookie_add(&method.cookie, slot, &const_method, sizeof(const_method));
	/* The fingerprint before @constants is computed late. */
	cookie_add(&method.cookie, const_method + layout->const_method.constants,
		   header.bytes + layout->const_method.constants,
		   layout->const_method.size -
			   min(layout->const_method.size, layout->const_method.constants));
	method.bytecodes =
		(struct address_range){ const_method + layout->const_method.size,
					vm_field(&header, u16, layout->const_method.code_size) };
	lines = method.bytecodes.start + method.bytecodes.size;
	end = const_method + vm_field(&header, u32, layout->const_method.words) * sizeof(u64);
	if (end < lines)
		return NULL;
	if (vm_field(&header, u8, layout->const_method.flags) & HAS_LINE_TABLE)
		method.line_table = jvm_copy(jvm, lines, min(end - lines, (u64)MAX_LINE_TABLE));
	if (method.line_table.failed || !cookie_seal(jvm, &method.cookie))
		return NULL;
	method.function = make_function(jvm, &names);
	copy = method.function ? jvm_alloc(jvm, sizeof(method)) : NULL;
	return copy ? memcpy(copy, &method, sizeof(method)) : NULL;
}

struct java_method *java_method_at(struct jvm *jvm, u64 address)
{
	struct method_entry *entry = table_find(&jvm->cache.methods, &address);
	struct java_method *method;

	if (entry && cookie_holds(jvm, &entry->method->cookie))
		return entry->method;
	if (entry) {
		jvm->cache.dead_bytes += sizeof(*method) + cursor_left(&entry->method->line_table) +
					 2 * strlen(entry->method->function->name);
		table_remove(&jvm->cache.methods, entry);
	}
	method = address && address % sizeof(u64) == 0 ? read_method(jvm, address) : NULL;
	entry = method ? jvm_table_add(jvm, &jvm->cache.methods, &address) : NULL;
	if (entry)
		entry->method = method;
	return method;
}

static u32 read_signed(const struct jvm *jvm, struct cursor *cur)
{
	u32 value = vm_unsigned5(&jvm->layout, cur);

	return value >> 1 ^ -(value & 1);
}

/* Each entry is a difference from the last, and they need not be in the order of the bytecodes. */
static u32 find_line(const struct jvm *jvm, struct cursor table, u32 wanted)
{
	u32 bci = 0, line = 0, best_bci = 0, best = 0;
	u8 byte;

	while ((byte = cursor_u8(&table)) != LINE_TABLE_END) {
		bci += byte == LINE_TABLE_ESCAPE ? read_signed(jvm, &table) : byte >> 3U;
		line += byte == LINE_TABLE_ESCAPE ? read_signed(jvm, &table) : byte & 7U;
		if (bci == wanted)
			return line;
		if (wanted == BCI_UNKNOWN && best && line != best)
			return 0;
		if (bci < wanted && bci >= best_bci) {
			best_bci = bci;
			best = line;
		}
	}
	return best;
}

u32 java_method_line(const struct jvm *jvm, struct java_method *method, u32 bci)
{
	if (bci != method->last_bci)
		method->last_line = find_line(jvm, method->line_table, bci);
	method->last_bci = bci;
	return method->last_line;
}
