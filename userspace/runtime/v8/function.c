// SPDX-License-Identifier: GPL-2.0-only
/*
 * Functions and their scripts. Both are known by the ids that V8 gives them, which never change, so
 * each is read once however often it moves. A source is read only to count its lines.
 */
#include "base/clock.h"
#include "base/strview.h"
#include "runtime/v8/v8.h"

#define ANONYMOUS "(anonymous)"
#define UNNAMED_SCRIPT "[eval]"
#define FILE_URL "file://"

/* Positions beyond these have no line. */
#define MAX_SOURCE_LENGTH (32 * MIB)
#define MAX_LINES (2 * MIB)

/* A young string may move while it is read. */
#define SCRIPT_ATTEMPTS 3

#define SCOPE_LOCAL_COUNT 24

/* A scope with this many variables keeps their names in one hash table. */
#define MAX_INLINED_LOCAL_NAMES 75

#define DEBUG_INFO_SCRIPT 24

#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029

struct script_entry {
	const struct v8_heap *heap;
	u64 id;
	struct v8_script *script;
};

struct function_entry {
	const struct v8_script *script;
	u64 id;
	struct v8_function *function;
};

struct line_counter {
	struct v8 *v8;
	struct v8_script *script;
	u32 position;
	u32 after_return; /* the position that follows the last carriage return */
};

void v8_functions_init(struct v8 *v8)
{
	v8->scripts = TABLE(struct script_entry, id);
	v8->functions = TABLE(struct function_entry, id);
}

static void free_script(struct v8_script *script)
{
	if (!script)
		return;
	free(script->name);
	array_free(&script->line_starts);
	free(script);
}

static void free_function(struct v8_function *function)
{
	if (function)
		free(function->names);
	free(function);
}

void v8_functions_free(struct v8 *v8)
{
	struct function_entry *function;
	struct script_entry *script;

	table_for_each(function, &v8->functions)
		free_function(function->function);
	table_for_each(script, &v8->scripts)
		free_script(script->script);
	table_free(&v8->functions);
	table_free(&v8->scripts);
}

static void add_line(struct line_counter *counter, u32 start)
{
	if (counter->script->line_starts.count < MAX_LINES &&
	    !array_push(&counter->script->line_starts, start))
		counter->v8->out_of_memory = true;
}

static void count_lines(void *context, const u16 *units, size_t count)
{
	struct line_counter *counter = context;
	struct v8_script *script = counter->script;

	for (size_t i = 0; i < count; i++) {
		u32 position = counter->position + i;
		u16 unit = units[i];

		if (likely(unit > '\r' && unit < LINE_SEPARATOR))
			continue;
		if (unit == '\n' && position == counter->after_return && script->line_starts.count)
			script->line_starts.count--;
		if (unit == '\r')
			counter->after_return = position + 1;
		if (unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR ||
		    unit == PARAGRAPH_SEPARATOR)
			add_line(counter, position + 1);
	}
	counter->position += count;
}

/* The last entry is the end of what was read. */
static void read_lines(struct v8 *v8, struct v8_script *script, u64 source)
{
	struct line_counter counter = { v8, script, 0, UINT32_MAX };

	script->line_starts.count = 0;
	add_line(&counter, 0);
	if (v8_read_string(v8, source, MAX_SOURCE_LENGTH, count_lines, &counter))
		add_line(&counter, counter.position + 1);
	else
		array_free(&script->line_starts);
}

u32 v8_line_of(const struct v8_script *script, u32 position)
{
	size_t low = 0, high = script->line_starts.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (script->line_starts.items[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low == script->line_starts.count ? 0 : script->first_line + low - 1;
}

static bool read_script_header(struct v8 *v8, u64 pointer, struct v8_object *object)
{
	return v8_read(v8, pointer, V8_SCRIPT, v8->layout.script_source_url + sizeof(u64), object);
}

/* Fails if the script has changed meanwhile, and then leaves its new header in @object. */
static bool read_script_strings(struct v8 *v8, struct v8_script *script, struct v8_object *object,
				char *name)
{
	struct v8_object before = *object;

	script->has_name =
		(v8_read_name(v8, v8_field(object, SCRIPT_NAME), name) && *name) ||
		(v8_read_name(v8, v8_field(object, v8->layout.script_source_url), name) && *name);
	read_lines(v8, script, v8_field(object, SCRIPT_SOURCE));
	return read_script_header(v8, before.address + 1, object) &&
	       !memcmp(before.bytes, object->bytes, SCRIPT_LINE_OFFSET);
}

static struct v8_script *read_script(struct v8 *v8, const struct v8_heap *heap,
				     struct v8_object *object)
{
	struct v8_script *script = v8_alloc(v8, sizeof(*script));
	u64 id = v8_field(object, SCRIPT_ID);
	char name[MAX_MANAGED_NAME + 1];

	for (int i = 0; script && i < SCRIPT_ATTEMPTS && v8_is(v8, object, V8_SCRIPT); i++) {
		if (!read_script_strings(v8, script, object, name) ||
		    v8_field(object, SCRIPT_ID) != id)
			continue;
		script->name = strdup(!script->has_name		  ? UNNAMED_SCRIPT :
				      starts_with(name, FILE_URL) ? name + strlen(FILE_URL) :
								    name);
		v8->out_of_memory |= !script->name;
		if (!script->name)
			break;
		script->first_count = heap->count;
		script->first_seen = clock_now();
		script->first_line = v8_smi(v8_field(object, SCRIPT_LINE_OFFSET)) + 1;
		v8->cached_bytes += strlen(name) + script->line_starts.capacity * sizeof(u32);
		return script;
	}
	free_script(script);
	return NULL;
}

static struct v8_script *script_of(struct v8 *v8, const struct v8_heap *heap, u64 pointer)
{
	struct script_entry key = { heap, 0, NULL }, *entry;
	struct v8_object object;

	/* Up to version 11, a debugger or a coverage tool puts a DebugInfo in between. */
	if (!read_script_header(v8, pointer, &object) &&
	    !read_script_header(v8, v8_field(&object, DEBUG_INFO_SCRIPT), &object))
		return NULL;
	key.id = v8_field(&object, SCRIPT_ID);
	entry = table_find(&v8->scripts, &key);
	if (entry) {
		/* After one collection it may be garbage that has not been swept yet. */
		entry->script->long_lived |=
			!v8->scanning && heap->count - entry->script->first_count > 2;
		return entry->script;
	}
	key.script = read_script(v8, heap, &object);
	entry = key.script ? v8_table_add(v8, &v8->scripts, &key) : NULL;
	if (!entry) {
		free_script(key.script);
		return NULL;
	}
	*entry = key;
	return key.script;
}

/* A slot for a name may hold a number or an object of another kind, and then there is no name. */
static bool read_optional_name(struct v8 *v8, u64 word, char *name)
{
	struct v8_object object;

	*name = '\0';
	if (!v8_is_pointer(word))
		return true;
	return v8_read_any(v8, word, sizeof(u64), &object) &&
	       (object.type >= FIRST_NONSTRING_TYPE || v8_read_name(v8, word, name));
}

/*
 * After its variables, the ScopeInfo of a function has the function's name, a slot number, and the
 * name that V8 inferred from an assignment, as in "exports.parse = function () {}".
 */
static bool read_function_name(struct v8 *v8, u64 pointer, char *name)
{
	struct v8_object scope;
	u64 locals, slots[3];

	if (v8_is_smi(pointer))
		return read_optional_name(v8, pointer, name);
	if (!v8_read(v8, pointer, V8_SCOPE_INFO, SCOPE_LOCAL_COUNT + sizeof(u64), &scope))
		return v8_read_name(v8, pointer, name);
	locals = v8_smi(v8_field(&scope, SCOPE_LOCAL_COUNT));
	locals += locals < MAX_INLINED_LOCAL_NAMES ? locals : 1;
	return runtime_read(v8->process,
			    scope.address + v8->layout.scope_locals + locals * sizeof(u64), slots,
			    sizeof(slots)) &&
	       read_optional_name(v8, slots[0], name) &&
	       (*name || read_optional_name(v8, slots[2], name));
}

static bool read_shared(struct v8 *v8, u64 pointer, struct v8_object *shared)
{
	return v8_read(v8, pointer, V8_SHARED_FUNCTION_INFO,
		       v8->layout.shared.literal_id + sizeof(u32), shared);
}

static struct v8_function *read_function(struct v8 *v8, const struct v8_object *shared,
					 struct v8_script *script)
{
	size_t name_field = v8->layout.shared.name_or_scope_info;
	char name[MAX_MANAGED_NAME + 1];
	struct v8_function *function;
	struct v8_object after;

	/* The name stays for good, so it must not come from an object that moved meanwhile. */
	if (!read_function_name(v8, v8_field(shared, name_field), name) ||
	    !read_shared(v8, shared->address + 1, &after) ||
	    v8_field(&after, name_field) != v8_field(shared, name_field) ||
	    v8_field(&after, v8->layout.shared.script) !=
		    v8_field(shared, v8->layout.shared.script))
		return NULL;
	function = v8_alloc(v8, sizeof(*function));
	if (!function)
		return NULL;
	function->script = script;
	function->names = managed_function_new(*name ? name : ANONYMOUS, basename(script->name),
					       script->name);
	v8->cached_bytes += sizeof(*function->names) + strlen(name) + 2 * strlen(script->name);
	if (function->names)
		return function;
	v8->out_of_memory = true;
	free(function);
	return NULL;
}

struct v8_function *v8_function_of(struct v8 *v8, struct v8_heap *heap, u64 pointer)
{
	struct function_entry key = {}, *entry;
	struct v8_script *script;
	struct v8_object shared;

	if (!read_shared(v8, pointer, &shared))
		return NULL;
	script = script_of(v8, heap, v8_field(&shared, v8->layout.shared.script));
	if (!script)
		return NULL;
	key.script = script;
	key.id = (u32)v8_field(&shared, v8->layout.shared.literal_id);
	entry = table_find(&v8->functions, &key);
	if (!entry) {
		key.function = read_function(v8, &shared, script);
		entry = key.function ? v8_table_add(v8, &v8->functions, &key) : NULL;
		if (!entry) {
			free_function(key.function);
			return NULL;
		}
		*entry = key;
	}
	entry->function->shared = pointer;
	return entry->function;
}
