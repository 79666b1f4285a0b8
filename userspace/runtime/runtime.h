/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What tracedec knows about each language runtime and emulator, behind one table of operations.
 * No other directory names a runtime. To add one, write a directory here that defines a struct
 * runtime, and list it in runtime.c.
 */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include <tracedec/profile.h>

#include "image/function_table.h"
#include "image/jit/jit_producer.h"
#include "process/address_space.h"
#include "runtime/reader.h"

/* The place in a guest's file that an emulator translated a piece of JIT code from. */
struct guest_code {
	struct image *image; /* NULL if it is in no file: the guest has a JIT of its own */
	u64 offset;
};

/* Every member may be NULL. Functions that return an int return 1 for yes, 0 for no, or -ENOMEM. */
struct runtime {
	/* For messages: "Node.js". */
	const char *name;

	/* Prefixes of the names of its programs and libraries. */
	const char *file_prefixes[4];

	/* How to make it write names for its JIT code. */
	const char *jit_hint;

	/* How to get stacks without gaps in its JIT code. */
	const char *gap_hint;

	/* A binary that has a section with this prefix needs its data sections to be decoded. */
	const char *data_section_prefix;

	/* Was this binary built for the runtime? If so, opens its table of functions. */
	int (*open_function_table)(const struct elf_file *file, struct function_table **table);

	struct jit_producer jit;

	/* For an emulator: is @code, which @jit has claimed, a translation of guest code? */
	int (*find_guest_code)(struct layout *layout, const struct jit_code *code,
			       struct guest_code *guest);

	/* For a managed runtime: how the recorder reads its frames. */
	const struct runtime_reader *reader;
};

extern const struct runtime runtime_dart;
extern const struct runtime runtime_dotnet;
extern const struct runtime runtime_go;
extern const struct runtime runtime_hotspot;
extern const struct runtime runtime_python;
extern const struct runtime runtime_qemu;
extern const struct runtime runtime_v8;

/* These three ask each runtime in turn. image/ takes them as callbacks. */
int runtime_open_function_table(const struct elf_file *file, struct function_table **table);
enum jit_claim runtime_claim_jit(const char *name, const struct jit_producer **producer);
bool runtime_needs_data(const char *section_name);

/* The readers of all managed runtimes, counted from 0. NULL after the last. */
const struct runtime_reader *runtime_reader_at(size_t index);

/* Returns 1 if @code was translated by an emulator, 0 if it was not, or -ENOMEM. */
int runtime_find_guest_code(struct layout *layout, const struct jit_code *code,
			    struct guest_code *guest);

/* Recognises a runtime by the modules in a stack or by the name of the process, or returns NULL. */
const struct runtime *runtime_of_stack(const struct tracedec_stack *stack,
				       const struct tracedec_thread *thread);

#define UNKNOWN_RUNTIME_GAP_HINT \
	"have the runtime keep frame pointers, or write a jitdump with unwind rules"
#define UNKNOWN_RUNTIME_HINT "have the runtime write /tmp/perf-PID.map or a jitdump file"

#endif
