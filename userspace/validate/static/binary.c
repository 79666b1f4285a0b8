// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strview.h"
#include "image/symbols/plt.h"
#include "validate/coverage.h"
#include "validate/static/binary.h"
#include "validate/static/compare_tables.h"

#define BATCH_TEXT_SIZE (256 * KIB)
#define BATCHES_PER_WORKER 2
#define BYTES_BETWEEN_UNMAPS (4 * MIB)
#define MAX_NAME_SIZE 320
#define MIN_UNNAMED_SIZE 32 /* what is shorter is padding or a stub */
#define NO_RULE "it has no unwind rule"
#define ONLY_EXIDX "it has no DWARF rule, and .ARM.exidx describes no single instruction"

struct worker {
	struct flow flow;
	struct function_rows other;
	struct insn_cache insns;
};

struct binary {
	struct findings *findings;
	const struct tracedec_module *module;
	struct image *image;
	const struct elf_file *file;
	struct unwind_tables tables;
	struct alternatives alternatives;
	struct worker *workers;
	size_t table; /* with @function, where the next batch starts */
	size_t function;
	u64 bytes_mapped;
	u64 last_label;
};

struct function_result {
	u64 start;
	const char *unchecked;
};

struct batch {
	struct job job;
	const struct binary *binary;
	const struct unwind_table *table;
	size_t first;
	size_t end;
	ARRAY(struct function_result) functions; /* those for which this is the first table */
	ARRAY(struct flow_blame) blames;
	int error;
};

/* Returns the name that reports give the function at @address, or NULL if memory ran out. */
static const char *function_name(const struct binary *binary, u64 address, u64 *start,
				 char name[MAX_NAME_SIZE])
{
	struct symbol symbol = {};
	int ret = image_symbol(binary->image, address, &symbol);

	if (ret < 0)
		return NULL;
	*start = ret ? symbol.start : address;
	if (ret && symbol.name)
		return symbol.name;
	for (size_t i = binary->tables.count; !ret && i--;) {
		const struct range *function =
			ranges_find(&binary->tables.items[i].functions, address);

		if (function)
			*start = function->start;
	}
	snprintf(name, MAX_NAME_SIZE, "%s+0x%" PRIx64, binary->module->name, *start);
	return name;
}

/* The linker's stubs are no functions, and the unwinder does not use their rules. */
static bool is_wanted(const struct binary *binary, u64 address)
{
	const struct selection *selection = &binary->findings->selection;
	char buffer[MAX_NAME_SIZE];
	struct plt_stub stub;
	const char *name;
	u64 start;

	if (plt_find(binary->file, address, &stub))
		return false;
	if (!selection->functions.count)
		return true;
	name = function_name(binary, address, &start, buffer);
	return !name || selection_has_function(selection, name);
}

/* The kernel goes by ORC alone, and its inline assembly is not described in DWARF. */
static size_t nr_checked_tables(const struct binary *binary)
{
	const struct unwind_tables *tables = &binary->tables;

	return tables->count && tables->items[0].origin == RULE_ORC ? 1 : tables->count;
}

/* The most important table that has the function at @address, or NULL. */
static const struct unwind_table *first_table(const struct binary *binary, u64 address)
{
	for (size_t i = 0; i < nr_checked_tables(binary); i++)
		if (ranges_find(&binary->tables.items[i].functions, address))
			return &binary->tables.items[i];
	return NULL;
}

static int compare_with_later_tables(struct batch *batch, struct worker *worker)
{
	const struct unwind_tables *tables = &batch->binary->tables;
	const struct function_rows *rows = &worker->flow.function;

	for (const struct unwind_table *table = batch->table + 1;
	     table < tables->items + tables->count; table++) {
		const struct range *function = ranges_find(&table->functions, rows->start);
		struct flow_blame difference;

		if (!function)
			continue;
		if (function_rows_load(&worker->other, table, function))
			return -ENOMEM;
		if (!worker->other.repeats &&
		    tables_differ(table->arch, rows, &worker->other, &difference) &&
		    !array_push(&batch->blames, difference))
			return -ENOMEM;
	}
	return 0;
}

/* A runtime with a table of its own, such as Go's, has its own conventions for registers too. */
static int check_function(struct batch *batch, struct worker *worker, const struct range *function)
{
	const struct binary *binary = batch->binary;
	const struct unwind_table *first = first_table(binary, function->start);
	const struct function_table *runtime = binary->image->parts.functions;
	struct function_result result = { function->start, "its runtime does not use this table" };
	struct flow *flow = &worker->flow;
	struct symbol symbol;

	if (!first)
		return 0;
	if (runtime && runtime->ignore_cfi)
		return array_push(&batch->functions, result) ? 0 : -ENOMEM;
	flow->table = batch->table;
	flow->instruction_set = batch->table->arch;
	if (image_instruction_set(binary->image, function->start, &flow->instruction_set) < 0)
		return -ENOMEM;
	flow->described = image_function_table(binary->image, function->start, &symbol) ?
				  0 :
				  batch->table->described;
	if (flow_check(flow, function))
		return -ENOMEM;
	array_for_each(blame, &flow->blames)
		if (!array_push(&batch->blames, *blame))
			return -ENOMEM;
	result.unchecked = flow->unchecked;
	if (first != batch->table)
		return 0;
	if (!array_push(&batch->functions, result))
		return -ENOMEM;
	if (first->origin == RULE_ORC && !flow->blames.count)
		return 0;
	return compare_with_later_tables(batch, worker);
}

static void run_batch(struct job *job, unsigned int index)
{
	struct batch *batch = container_of(job, struct batch, job);
	struct worker *worker = &batch->binary->workers[index];

	worker->flow.file = batch->binary->file;
	worker->flow.insns = &worker->insns;
	worker->flow.symtab = &batch->binary->image->parts.symtab;
	worker->flow.alternatives = &batch->binary->alternatives;
	for (size_t i = batch->first; i < batch->end && !batch->error; i++) {
		const struct range *function = &batch->table->functions.items[i];

		if (is_wanted(batch->binary, function->start))
			batch->error = check_function(batch, worker, function);
	}
}

static int add_blame(struct binary *binary, const struct flow_blame *blame)
{
	struct located_blame located = { .blame = blame->blame,
					 .image = binary->image,
					 .address = blame->address - blame->after_call };
	char buffer[MAX_NAME_SIZE];
	const char *name = function_name(binary, located.address, &located.function_start, buffer);

	if (!name)
		return -ENOMEM;
	located.offset = blame->address - located.function_start;
	findings_add(binary->findings, binary->module, name, &located, 0, 0);
	return 0;
}

static int add_function(struct binary *binary, struct function_result function)
{
	struct findings *findings = binary->findings;
	char buffer[MAX_NAME_SIZE];
	const char *name = "";

	if (function.unchecked || findings->selection.functions.count)
		name = function_name(binary, function.start, &function.start, buffer);
	if (!name)
		return -ENOMEM;
	if (selection_is_narrowed(&findings->selection) &&
	    !findings_wants(findings, binary->module, name))
		return 0;
	if (function.unchecked)
		coverage_add_unchecked(findings, binary->module, name, function.unchecked);
	else
		coverage_add_checked(findings);
	return 0;
}

static int add_batch(struct binary *binary, const struct batch *batch)
{
	int ret = batch->error;

	array_for_each(function, &batch->functions)
		ret = ret ?: add_function(binary, *function);
	array_for_each(blame, &batch->blames)
		ret = ret ?: add_blame(binary, blame);
	return ret;
}

/* Drops the pages that have been read, which would stay resident. A later read faults them in again. */
static void unmap_pages(struct binary *binary)
{
	array_for_each(segment, &binary->file->segments) {
		size_t skipped = -(uintptr_t)segment->bytes.data % getpagesize();

		if (binary->file->path && segment->type == PT_LOAD && segment->bytes.size > skipped)
			madvise((void *)(segment->bytes.data + skipped),
				segment->bytes.size - skipped, MADV_DONTNEED);
	}
	binary->bytes_mapped = 0;
}

static bool take_batch(struct binary *binary, struct batch *batch)
{
	const struct unwind_table *table = binary->tables.items + binary->table;
	size_t nr_tables = nr_checked_tables(binary);
	u64 size = 0;

	for (; binary->table < nr_tables && binary->function == table->functions.count; table++) {
		binary->table++;
		binary->function = 0;
	}
	if (binary->table == nr_tables)
		return false;
	batch->job = (struct job){ .run = run_batch };
	batch->binary = binary;
	batch->table = table;
	batch->first = binary->function;
	batch->functions.count = 0;
	batch->blames.count = 0;
	while (binary->function < table->functions.count && size < BATCH_TEXT_SIZE)
		size += table->functions.items[binary->function++].size;
	batch->end = binary->function;
	binary->bytes_mapped += size;
	if (binary->bytes_mapped > BYTES_BETWEEN_UNMAPS)
		unmap_pages(binary);
	return true;
}

/* Results are added in the order of the batches, so they do not depend on the number of workers. */
static int run_batches(struct binary *binary, struct pool *pool, size_t window)
{
	struct batch *batches = calloc(window, sizeof(*batches));
	size_t submitted = 0, finished = 0;
	int ret = batches ? 0 : -ENOMEM;

	do {
		while (!ret && submitted - finished < window &&
		       take_batch(binary, &batches[submitted % window]))
			pool_submit(pool, &batches[submitted++ % window].job);
		if (finished == submitted)
			break;
		pool_wait(pool, &batches[finished % window].job);
		ret = ret ?: add_batch(binary, &batches[finished % window]);
	} while (++finished);
	for (size_t i = 0; batches && i < window; i++) {
		array_free(&batches[i].functions);
		array_free(&batches[i].blames);
	}
	free(batches);
	return ret;
}

/* The address after the first move of SP in a function that sets up no frame pointer, or 0. */
static u64 first_frameless_move(const struct elf_file *file, const struct range *function)
{
	struct cursor code = elf_cursor_at(file, function->start);
	u64 address = function->start, found = 0;
	struct insn insn;

	while (address - function->start < function->size &&
	       elf_arch(file)->decode(code.pos, cursor_left(&code), address, &insn)) {
		cursor_take(&code, insn.size);
		address += insn.size;
		if (insn.kind == INSN_SET_FRAME)
			return 0;
		if (!found && insn.sp_change < 0 && address - function->start < function->size)
			found = address;
	}
	return found;
}

static struct function_result without_rule(const struct binary *binary, u64 start)
{
	return (struct function_result){ start,
					 elf_arch(binary->file)->has_exidx ? ONLY_EXIDX : NO_RULE };
}

static int add_unnamed_function(void *arg, const struct stripped_function *function)
{
	struct binary *binary = arg;
	char buffer[MAX_NAME_SIZE];
	const char *name;
	u64 start;

	if (function->is_startup || function->holds_data ||
	    function->end - function->start < MIN_UNNAMED_SIZE ||
	    !is_wanted(binary, function->start))
		return 0;
	name = function_name(binary, function->start, &start, buffer);
	if (!name)
		return -ENOMEM;
	/* A label without a size reaches to the next symbol, and counts once. */
	if (start == binary->last_label || blame_is_startup_code(name))
		return 0;
	binary->last_label = start;
	return add_function(binary, without_rule(binary, function->start));
}

/* Moves @start past the range that holds it, and @end back to the next one that has a size. */
static void narrow_to_uncovered(const struct ranges *ranges, u64 *start, u64 *end)
{
	const struct range *holder = ranges_find(ranges, *start);
	size_t next = ranges_rank(ranges, *start);

	if (holder)
		*start = max(*start, holder->start + holder->size);
	while (next < ranges->count && !ranges->items[next].size &&
	       ranges->items[next].start < *end)
		next++;
	if (next < ranges->count)
		*end = min(*end, ranges->items[next].start);
}

/* Otherwise a stripped file with rules for a tenth of its code would seem to be fully checked. */
static int add_uncovered_code(struct binary *binary, const struct ranges *symbols,
			      const struct span *text)
{
	for (u64 address = text->address; span_holds(text, address);) {
		u64 start = address, end = text->address + text->size;

		narrow_to_uncovered(symbols, &start, &end);
		for (size_t i = 0; i < binary->tables.count && start == address; i++)
			narrow_to_uncovered(&binary->tables.items[i].functions, &start, &end);
		if (start == address && end - start >= MIN_UNNAMED_SIZE &&
		    stripped_functions_each(elf_arch(binary->file), binary->image, start, end,
					    add_unnamed_function, binary))
			return -ENOMEM;
		address = start == address ? max(end, address + 1) : start;
	}
	return 0;
}

/* What objtool leaves without rows in the kernel's text is padding, or is patched in elsewhere. */
static bool may_have_uncovered_code(const struct binary *binary, const struct elf_section *section)
{
	return !(binary->tables.count && binary->tables.items[0].origin == RULE_ORC) &&
	       (section->header.sh_flags & SHF_EXECINSTR) && starts_with(section->name, ".text");
}

static int add_functions_without_rule(struct binary *binary)
{
	const struct image_parts *parts = &binary->image->parts;
	const struct ranges *symbols;
	u64 end = 0;

	if (image_need_symbols(binary->image) < 0 || image_need_dynsym(binary->image) < 0)
		return -ENOMEM;
	symbols = parts->symtab.ranges.count ? &parts->symtab.ranges : &parts->dynsym.ranges;
	array_for_each(symbol, symbols) {
		struct flow_blame blame = { .blame.cause = CAUSE_NO_RULE };
		struct symbol known;

		if (!symbol->size || symbol->start < end || first_table(binary, symbol->start) ||
		    first_table(binary, symbol->start + symbol->size / 2) ||
		    !is_wanted(binary, symbol->start))
			continue;
		end = symbol->start + symbol->size;
		/* Where there is .ARM.exidx, it is usual for C code to have no rule. */
		if (!elf_arch(binary->file)->has_exidx &&
		    !image_function_table(binary->image, symbol->start, &known))
			blame.address = first_frameless_move(binary->file, symbol);
		if (add_function(binary, without_rule(binary, symbol->start)) ||
		    (blame.address && add_blame(binary, &blame)))
			return -ENOMEM;
	}
	array_for_each(section, &binary->file->sections)
		if (may_have_uncovered_code(binary, section) &&
		    add_uncovered_code(binary, symbols, &section->bytes))
			return -ENOMEM;
	return 0;
}

static struct binary binary_of(struct findings *findings, struct image *image,
			       const struct tracedec_module *module)
{
	findings->context.arch = elf_arch(image->parts.binary);
	return (struct binary){
		.findings = findings, .module = module, .image = image, .file = image->parts.binary
	};
}

int binary_add_functions_without_rule(struct findings *findings, struct image *image,
				      const struct tracedec_module *module,
				      struct tracedec_error *err)
{
	struct binary binary = binary_of(findings, image, module);

	return add_functions_without_rule(&binary) ? fail_memory(err) : 0;
}

static int check_functions(struct binary *binary, struct pool *pool, unsigned int nr_workers)
{
	int ret;

	binary->workers = calloc(nr_workers, sizeof(*binary->workers));
	if (!binary->workers)
		return -ENOMEM;
	ret = alternatives_load(&binary->alternatives, binary->file);
	ret = ret ?: run_batches(binary, pool, (size_t)nr_workers * BATCHES_PER_WORKER);
	ret = ret ?: add_functions_without_rule(binary);
	for (unsigned int i = 0; i < nr_workers; i++) {
		flow_free(&binary->workers[i].flow);
		function_rows_free(&binary->workers[i].other);
	}
	free(binary->workers);
	alternatives_free(&binary->alternatives);
	return ret;
}

int binary_check(struct findings *findings, struct pool *pool, unsigned int nr_workers,
		 struct image *image, const struct tracedec_module *module,
		 struct tracedec_error *err)
{
	struct binary binary = binary_of(findings, image, module);
	int ret = tables_open(&binary.tables, image, module->path, err);
	size_t functions = 0;

	for (size_t i = 0; i < binary.tables.count; i++)
		functions += binary.tables.items[i].functions.count;
	if (!ret && functions)
		ret = check_functions(&binary, pool, nr_workers) ? fail_memory(err) : 1;
	tables_free(&binary.tables);
	return ret;
}
