// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "runtime/runtime.h"

/* A runtime of which we know only how to ask it for the names of its JIT code. */
#define HINT_ONLY(its_name, hint, ...) \
	(&(const struct runtime){      \
		.name = (its_name), .file_prefixes = { __VA_ARGS__ }, .jit_hint = (hint) })

static const struct runtime *const runtimes[] = {
	&runtime_dart,
	&runtime_dotnet,
	&runtime_go,
	&runtime_hotspot,
	&runtime_python,
	&runtime_qemu,
	&runtime_v8,
	HINT_ONLY("Deno", "run deno with --v8-flags=--perf-basic-prof", "deno"),
	HINT_ONLY("Chromium", "run it with --js-flags=--perf-basic-prof", "chrom", "electron"),
	HINT_ONLY("LuaJIT", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS", "luajit", "libluajit"),
	HINT_ONLY("Mono", "run mono with --jitmap", "mono", "libmono"),
	HINT_ONLY("Julia", "run julia with ENABLE_JITPROFILING=1", "julia", "libjulia"),
	HINT_ONLY("Ruby", "run Ruby 3.3 or later with --yjit-perf", "ruby", "libruby"),
	HINT_ONLY("PHP", "run php with -d opcache.jit_debug=16", "php", "opcache."),
	HINT_ONLY("Erlang", "run erl with +JPperf true", "beam."),
	HINT_ONLY("Wasmtime", "run wasmtime with --profile=perfmap", "wasmtime", "libwasmtime"),
	HINT_ONLY("PostgreSQL", "set jit_profiling_support = on in PostgreSQL", "postgres"),
	NULL,
};

#define for_each_runtime(runtime) \
	for (const struct runtime *const *next = runtimes, *runtime; (runtime = *next); next++)

int runtime_open_function_table(const struct elf_file *file, struct function_table **table)
{
	for_each_runtime(runtime) {
		int ret = runtime->open_function_table ? runtime->open_function_table(file, table) :
							 0;

		if (ret)
			return ret;
	}
	return 0;
}

enum jit_claim runtime_claim_jit(const char *name, const struct jit_producer **producer)
{
	for_each_runtime(runtime) {
		enum jit_claim claim =
			runtime->jit.claim ? runtime->jit.claim(name) : JIT_CLAIM_NONE;

		if (claim) {
			*producer = &runtime->jit;
			return claim;
		}
	}
	return JIT_CLAIM_NONE;
}

bool runtime_needs_data(const char *section_name)
{
	for_each_runtime(runtime) {
		if (runtime->data_section_prefix &&
		    starts_with(section_name, runtime->data_section_prefix))
			return true;
	}
	return false;
}

const struct runtime_reader *runtime_reader_at(size_t index)
{
	for_each_runtime(runtime) {
		if (runtime->reader && !index--)
			return runtime->reader;
	}
	return NULL;
}

int runtime_find_guest_code(struct layout *layout, const struct jit_code *code,
			    struct guest_code *guest)
{
	const struct jit_producer *producer = jit_code_producer(code);
	const struct runtime *runtime =
		producer ? container_of(producer, const struct runtime, jit) : NULL;

	*guest = (struct guest_code){};
	return runtime && runtime->find_guest_code ? runtime->find_guest_code(layout, code, guest) :
						     0;
}

static const struct runtime *runtime_of_file(const char *file_name)
{
	for_each_runtime(runtime) {
		for (const char *const *prefix = runtime->file_prefixes; *prefix; prefix++) {
			if (starts_with(file_name, *prefix))
				return runtime;
		}
	}
	return NULL;
}

const struct runtime *runtime_of_stack(const struct tracedec_stack *stack,
				       const struct tracedec_thread *thread)
{
	const struct tracedec_module *last = NULL;

	for (; stack; stack = stack->caller) {
		const struct tracedec_module *module = stack->frame->module;
		const struct runtime *runtime =
			module != last && module->code == TRACEDEC_CODE_NATIVE ?
				runtime_of_file(module->name) :
				NULL;

		if (runtime)
			return runtime;
		last = module;
	}
	return runtime_of_file(thread->process_name);
}
