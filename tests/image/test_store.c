// SPDX-License-Identifier: GPL-2.0-only
/* The store of images, and demangling. tests/image/ compares whole files with binutils. */
#include <pthread.h>
#include <sys/auxv.h>

#include "image/symbols/demangle.h"
#include "image/elf/elf.h"
#include "image/store.h"

#include <kselftest_harness.h>

#define THREADS 8

TEST(names_are_demangled_without_parameters_or_hashes)
{
	static const char *const names[][2] = {
		{ "main", "main" },
		{ "_Znot mangled", "_Znot mangled" },
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back" },
		{ "_ZN2ns3runEv.cold", "ns::run" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.1234", "core::fmt::write" },
		{ "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
		  "<&T as core::fmt::Debug>::fmt" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "_D3app__T3BoxTlZQh4spinMFNbNiNflZv", "app.Box!(long).Box.spin" },
		{ "_D3app4workFiZv.part.0", "app.work" },
		{ "_DYNAMIC", "_DYNAMIC" },
		{ "camlStdlib__List__init_aux_213", "Stdlib.List.init_aux_213" },
		{ "camlMain.$2b$2b_267", "Main.++_267" },
		{ "camlMain$add_12", "Main.add_12" },
		{ "caml_alloc", "caml_alloc" },
	};
	struct buffer scratch = {};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_STREQ(names[i][1], demangle(names[i][0], &scratch));
	buffer_free(&scratch);
}

TEST(a_long_name_is_demangled)
{
	struct buffer name = {}, wanted = {}, scratch = {};

	buffer_printf(&name, "_ZN4PipeIJ");
	buffer_printf(&wanted, "Pipe<");
	for (int i = 0; i < 500; i++) {
		buffer_printf(&name, "13component_%03d", i);
		buffer_printf(&wanted, "%scomponent_%03d", i ? ", " : "", i);
	}
	buffer_printf(&name, "EE3runEv");
	buffer_printf(&wanted, ">::run");
	EXPECT_STREQ((char *)wanted.data, demangle((char *)name.data, &scratch));

	/* The parser makes a call for each of these. */
	buffer_clear(&name);
	buffer_printf(&name, "_Z1fI");
	while (name.size < 200 * KIB)
		buffer_printf(&name, "P");
	EXPECT_STREQ((char *)name.data, demangle((char *)name.data, &scratch));
	buffer_free(&scratch);
	buffer_free(&wanted);
	buffer_free(&name);
}

TEST(a_name_that_doubles_with_each_reference_stays_mangled)
{
	struct buffer name = {}, scratch = {};

	buffer_printf(&name, "_Z1fI1AIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUV"; *digit; digit++)
		buffer_printf(&name, "S0_IS%c_S%c_E", *digit, *digit);
	buffer_printf(&name, "Evv");
	EXPECT_STREQ((char *)name.data, demangle((char *)name.data, &scratch));
	EXPECT_GT(scratch.size, 60000);
	buffer_free(&scratch);
	buffer_free(&name);
}

FIXTURE(store)
{
	struct image_store *store;
	struct elf_file *file;
	struct file_id id;
};

FIXTURE_SETUP(store)
{
	self->store = image_store_new(NULL, NULL);
	ASSERT_EQ(0, elf_file_open("/proc/self/exe", &self->file));
	self->id = (struct file_id){
		.path = "/proc/self/exe",
		.size = self->file->bytes.size,
		.mtime_ns = self->file->mtime_ns,
	};
}

FIXTURE_TEARDOWN(store)
{
	image_store_free(self->store);
	elf_file_close(self->file);
}

static const char *name_of(struct image *image, const struct elf_file *file, void *function)
{
	u64 address = (uintptr_t)function - getauxval(AT_ENTRY) + file->header.e_entry;
	struct symbol symbol;

	return image_symbol(image, address, &symbol) > 0 ? symbol.name : "-";
}

static int add_piece(FIXTURE_DATA(store) * self, size_t from, size_t to)
{
	const struct span *bytes = &self->file->bytes;
	struct file_record piece = { self->id, bytes->size, from, bytes->data + from, to - from };

	return image_store_add(self->store, &piece, NULL);
}

TEST_F(store, without_a_build_id_size_and_time_must_match)
{
	struct image *image = image_store_get(self->store, &self->id);

	EXPECT_EQ(IMAGE_UNTRIED, image_state(image));
	EXPECT_STREQ("demangle", name_of(image, self->file, demangle));
	self->id.mtime_ns++;
	image = image_store_get(self->store, &self->id);
	EXPECT_STREQ("-", name_of(image, self->file, demangle));
	EXPECT_EQ(IMAGE_MISMATCH, image_state(image));
}

/* A function of 48 bytes, whose middle third is a function of its own. */
extern const char outer_function[];
asm(".pushsection .text\n"
    ".balign 16\n"
    "outer_function: .fill 16\n"
    "inner_function: .fill 32\n"
    ".size outer_function, 48\n"
    ".size inner_function, 16\n"
    ".popsection\n");

TEST_F(store, a_range_has_a_sole_symbol_only_if_no_other_starts_or_ends_in_it)
{
	u64 start = (uintptr_t)outer_function - getauxval(AT_ENTRY) + self->file->header.e_entry;
	struct image *image = image_store_get(self->store, &self->id);
	struct symbol symbol;

	EXPECT_EQ(0, image_sole_symbol(image, start, start + 48, &symbol));
	EXPECT_EQ(0, image_sole_symbol(image, start + 16, start + 48, &symbol));
	ASSERT_EQ(1, image_sole_symbol(image, start + 16, start + 32, &symbol));
	EXPECT_STREQ("inner_function", symbol.name);
}

TEST_F(store, a_copy_serves_once_it_is_whole_even_after_a_search_has_failed)
{
	struct image *image;

	self->id.path = "/gone";
	image = image_store_get(self->store, &self->id);
	ASSERT_EQ(0, add_piece(self, 0, 1000));
	ASSERT_EQ(0, add_piece(self, 2000, self->file->bytes.size));
	EXPECT_STREQ("-", name_of(image, self->file, demangle));
	EXPECT_EQ(IMAGE_MISSING, image_state(image));
	ASSERT_EQ(0, add_piece(self, 0, 1000));
	ASSERT_EQ(0, add_piece(self, 1000, self->file->bytes.size));
	EXPECT_STREQ("demangle", name_of(image, self->file, demangle));
}

TEST_F(store, one_build_id_is_one_image_until_it_is_swept)
{
	struct file_id a = { .path = "/a", .build_id = { 1, 2 }, .build_id_size = 2 }, b = a;
	struct image *image = image_store_get(self->store, &a);

	b.path = "/b";
	EXPECT_EQ(image, image_store_get(self->store, &b));
	image_put(image);
	image_store_sweep(self->store);
	EXPECT_EQ(1, image_store_count(self->store));
	image_put(image);
	image_store_sweep(self->store);
	EXPECT_EQ(0, image_store_count(self->store));
	EXPECT_STREQ("/b", image_id(image_store_get(self->store, &b))->path);
}

struct reader {
	pthread_t thread;
	struct image *image;
	u64 start;
	uintptr_t sum;
};

static void *read_everything(void *arg)
{
	struct reader *reader = arg;

	for (u64 address = reader->start; address < reader->start + 0x2000; address += 16) {
		const struct rule *rule = NULL;
		struct symbol symbol = {};
		struct source_line line = {};

		image_rule(reader->image, address, &rule);
		image_symbol(reader->image, address, &symbol);
		image_lines(reader->image, address, &line, 1);
		reader->sum += (uintptr_t)rule + (uintptr_t)symbol.name + line.line;
	}
	return NULL;
}

TEST_F(store, threads_that_load_an_image_together_get_the_same_objects)
{
	struct image *image = image_store_get(self->store, &self->id);
	struct reader readers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		readers[i] = (struct reader){ .image = image, .start = self->file->header.e_entry };
		ASSERT_EQ(0,
			  pthread_create(&readers[i].thread, NULL, read_everything, &readers[i]));
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(readers[i].thread, NULL);
		EXPECT_EQ(readers[0].sum, readers[i].sum);
	}
	EXPECT_NE(0, readers[0].sum);
}

TEST_HARNESS_MAIN
