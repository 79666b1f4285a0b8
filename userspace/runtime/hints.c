// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/strview.h"
#include "base/types.h"
#include "runtime/hints.h"

static const struct runtime {
	const char *prefixes[4]; /* of its programs and libraries */
	const char *hint;
} runtimes[] = {
	{ { "qemu-" }, "run QEMU 8.0 or later with -perfmap" },
	{ { "libjvm.", "java" },
	  "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
	{ { "node", "libnode." }, "run node with --perf-basic-prof, or --perf-prof for a jitdump" },
	{ { "deno" }, "run deno with --v8-flags=--perf-basic-prof" },
	{ { "chrom", "electron" }, "run it with --js-flags=--perf-basic-prof" },
	{ { "luajit", "libluajit" }, "build LuaJIT with -DLUAJIT_USE_PERFTOOLS" },
	{ { "libcoreclr.", "dotnet" }, "run .NET with DOTNET_PerfMapEnabled=1" },
	{ { "mono", "libmono" }, "run mono with --jitmap" },
	{ { "python", "libpython" }, "run Python 3.12 or later with -X perf" },
	{ { "dart" }, "run dart with --generate-perf-events-symbols" },
	{ { "julia", "libjulia" }, "run julia with ENABLE_JITPROFILING=1" },
	{ { "ruby", "libruby" }, "run Ruby 3.3 or later with --yjit-perf" },
	{ { "php", "opcache." }, "run php with -d opcache.jit_debug=16" },
	{ { "beam." }, "run erl with +JPperf true" },
	{ { "wasmtime", "libwasmtime" }, "run wasmtime with --profile=perfmap" },
	{ { "postgres" }, "set jit_profiling_support = on in PostgreSQL" },
};

static const char *hint_for(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		for (const char *const *prefix = runtimes[i].prefixes; *prefix; prefix++) {
			if (starts_with(name, *prefix))
				return runtimes[i].hint;
		}
	}
	return NULL;
}

const char *runtime_hint(const struct tracedec_entry *entry)
{
	const struct tracedec_module *last = NULL;

	for (const struct tracedec_stack *stack = entry->stack; stack; stack = stack->caller) {
		const struct tracedec_module *module = stack->frame->module;
		const char *hint = module != last && module->code == TRACEDEC_CODE_NATIVE ?
					   hint_for(module->name) :
					   NULL;

		if (hint)
			return hint;
		last = module;
	}
	return hint_for(entry->thread->process_name);
}
