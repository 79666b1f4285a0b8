// SPDX-License-Identifier: GPL-2.0-only
/* Perf maps and jitdumps, from their bytes to the name at an address and a time. */
#include <elf.h>

#include "arch/arch.h"
#include "image/jit/jit_names.h"
#include "image/jit/jit_reader.h"
#include "runtime/runtime.h"

#include <kselftest_harness.h>

#define PID 7
#define CORPUS "../shared/corpus/jitdump/"

FIXTURE(jit)
{
	struct record_sink sink;
	struct jit_clock clock;
	struct jit_reader reader;
	struct jit_names *names;
	struct buffer dump;
	struct buffer notes;
	struct jit_match match;
	size_t records;
	u64 last_start;
};

typedef FIXTURE_DATA(jit) jit_test;

static int put(struct record_sink *sink, const struct record *record, struct tracedec_error *err)
{
	jit_test *self = container_of(sink, jit_test, sink);

	if (record->type == RECORD_NOTE) {
		buffer_printf(&self->notes, "%s: %s\n", record->note.code, record->note.message);
		return 0;
	}
	self->records++;
	self->last_start = record->jit.start;
	return jit_names_add(self->names, record, err);
}

FIXTURE_SETUP(jit)
{
	self->sink.put = put;
	self->clock.monotonic = true;
	self->names = jit_names_new(runtime_claim_jit);
	self->reader = (struct jit_reader){
		.sink = &self->sink, .path = "/the/file", .clock = &self->clock, .pid = PID
	};
}

FIXTURE_TEARDOWN(jit)
{
	jit_reader_free(&self->reader);
	jit_names_free(self->names);
	buffer_free(&self->dump);
	buffer_free(&self->notes);
}

static const char *name_at(jit_test *self, u64 address, u64 time)
{
	struct jit_owner owner = { PID, 0, UINT64_MAX };
	struct symbol symbol = { .name = "-" };

	jit_names_find(self->names, &owner, address, time, &self->match);
	if (self->match.code)
		jit_code_symbol(self->match.code, &symbol);
	return symbol.name;
}

/* A byte at a time, since a file may be read at any point of its writing. */
static int feed(jit_test *self, enum jit_origin origin, const void *data, size_t size, u64 time)
{
	int ret = 0;

	self->reader.origin = origin;
	for (size_t i = 0; !ret && i < size; i++)
		ret = jit_reader_feed(&self->reader, (const u8 *)data + i, 1, time, time, NULL);
	return ret;
}

static int feed_map(jit_test *self, const char *text, u64 time)
{
	return feed(self, JIT_PERF_MAP, text, strlen(text), time);
}

static int feed_dump(jit_test *self)
{
	return feed(self, JIT_DUMP, self->dump.data, self->dump.size, 0) ?:
		       jit_reader_finish(&self->reader, 0, NULL);
}

static void words(jit_test *self, const u64 *values, size_t count)
{
	buffer_append(&self->dump, values, count * sizeof(*values));
}

#define WORDS(...) words(self, (u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }) / sizeof(u64))
#define PAIR(low, high) ((u64)(high) << 32 | (low))

static void dump_header(jit_test *self, u64 flags)
{
	WORDS(PAIR(0x4a695444, 1), PAIR(40, EM_X86_64), PAIR(0, PID), 0, flags);
}

static void dump_load(jit_test *self, u64 time, u64 start, u64 size, const char *name)
{
	WORDS(PAIR(0, 56 + strlen(name) + 1 + size), time, PAIR(PID, PID), start, start, size, 0);
	buffer_append(&self->dump, name, strlen(name) + 1);
	for (u64 i = 0; i < size; i++)
		buffer_byte(&self->dump, i);
}

static void dump_line(jit_test *self, u64 address, u32 line, const char *file)
{
	WORDS(address, line);
	buffer_append(&self->dump, file, strlen(file) + 1);
}

TEST_F(jit, a_map_is_read_as_runtimes_and_editors_write_it)
{
	ASSERT_EQ(0, feed_map(self,
			      "\xef\xbb\xbf"
			      "1000 10 first\n"
			      "0x2000 0X1F  JS:*f a.js:1:2 \r\n"
			      "\n"
			      "  00000000000030Ab\t10\t_ZN2ns1fEi\n"
			      "ffffffffffffff00 ff top\n",
			      0));
	ASSERT_EQ(0, jit_reader_finish(&self->reader, 0, NULL));
	EXPECT_STREQ("first", name_at(self, 0x100f, 5));
	EXPECT_STREQ("-", name_at(self, 0x1010, 5));
	EXPECT_STREQ("JS:*f a.js:1:2", name_at(self, 0x201e, 5));
	EXPECT_STREQ("ns::f", name_at(self, 0x30ab, 5));
	EXPECT_STREQ("top", name_at(self, UINT64_MAX - 1, 5));
	EXPECT_EQ(0, self->notes.size);
}

TEST_F(jit, bad_lines_are_counted_and_cost_nothing_else)
{
	struct buffer long_line = {};

	buffer_printf(&long_line, "1000 10 %070000d\n", 0);
	ASSERT_EQ(0, feed_map(self, (char *)long_line.data, 0));
	buffer_free(&long_line);
	ASSERT_EQ(0,
		  feed_map(self,
			   "1000\n1000 10\n-1000 10 a\n1000 +10 a\n10z0 10 a\n0x 10 a\n0x0x10 1 a\n"
			   "11112222333344445 1 a\nffffffffffffffff 2 a\n2000 10 good\n",
			   0));
	ASSERT_EQ(0, jit_reader_finish(&self->reader, 0, NULL));
	EXPECT_EQ(1, self->records);
	EXPECT_STREQ("good", name_at(self, 0x2000, 0));
	EXPECT_NE(NULL, strstr((char *)self->notes.data, "/the/file: 10 of its lines"));
}

TEST_F(jit, a_last_line_without_its_end_names_only_what_has_no_name)
{
	ASSERT_EQ(0, feed_map(self, "1000 10 whole\n1000 20 tor", 0));
	ASSERT_EQ(0, jit_reader_finish(&self->reader, 100, NULL));
	ASSERT_EQ(0, feed_map(self, "3000 1", 0));
	ASSERT_EQ(0, jit_reader_finish(&self->reader, 100, NULL));
	EXPECT_STREQ("whole", name_at(self, 0x1000, 50));
	EXPECT_STREQ("tor", name_at(self, 0x1010, 50));
	EXPECT_STREQ("-", name_at(self, 0x3000, 50));
	EXPECT_EQ(0, self->notes.size);
}

TEST_F(jit, of_overlapping_lines_the_later_holds)
{
	ASSERT_EQ(0, feed_map(self, "1000 100000 outer\n2000 10 old\n2008 10 new\n", 10));
	for (u64 time = 0; time <= 20; time += 10) {
		EXPECT_STREQ("old", name_at(self, 0x2007, time));
		EXPECT_STREQ("new", name_at(self, 0x2008, time));
		EXPECT_STREQ("outer", name_at(self, 0x2018, time));
	}
}

TEST_F(jit, a_lone_return_ends_a_line_only_in_a_map_without_newlines)
{
	ASSERT_EQ(0, feed_map(self, "1000 10 first\r2000 10 second\r", 0));
	ASSERT_EQ(0, jit_reader_finish(&self->reader, 0, NULL));
	ASSERT_EQ(0, feed_map(self, "3000 10 third\r\n4000 10 RegExp:a\rb\n", 0));
	ASSERT_EQ(0, jit_reader_finish(&self->reader, 0, NULL));
	EXPECT_STREQ("first", name_at(self, 0x1000, 5));
	EXPECT_STREQ("second", name_at(self, 0x2000, 5));
	EXPECT_STREQ("third", name_at(self, 0x3000, 5));
	EXPECT_STREQ("RegExp:a\rb", name_at(self, 0x4000, 5));
	EXPECT_EQ(0, self->notes.size);
}

TEST_F(jit, a_reused_address_resolves_by_time_and_a_dump_beats_a_map)
{
	dump_header(self, 0);
	dump_load(self, 100, 0x1000, 16, "a");
	dump_load(self, 300, 0x1000, 16, "c");
	dump_load(self, 200, 0xff8, 300, "b");
	ASSERT_EQ(0, feed_dump(self));
	ASSERT_EQ(0, feed_map(self, "1000 1000 mapped\n", 250));
	EXPECT_STREQ("a", name_at(self, 0x1000, 50));
	EXPECT_STREQ("a", name_at(self, 0x1000, 199));
	EXPECT_STREQ("b", name_at(self, 0x1000, 260));
	EXPECT_EQ(200, self->match.from);
	EXPECT_EQ(300, self->match.until);
	EXPECT_STREQ("c", name_at(self, 0x1000, 300));
	EXPECT_STREQ("mapped", name_at(self, 0x1800, 300));
}

TEST_F(jit, times_in_ticks_are_put_on_the_clock_of_the_trace)
{
	self->clock = (struct jit_clock){ .tick_ns = 0.5, .ticks = 9000, .time = 1000 };
	dump_header(self, 1);
	dump_load(self, 8000, 0x1000, 16, "a");
	dump_load(self, 9400, 0x1000, 16, "b");
	ASSERT_EQ(0, feed_dump(self));
	EXPECT_STREQ("a", name_at(self, 0x1000, 1199));
	EXPECT_EQ(500, self->match.from);
	EXPECT_STREQ("b", name_at(self, 0x1000, 1200));
}

TEST_F(jit, moved_code_keeps_its_name_text_and_lines)
{
	struct source_line line;
	size_t size;
	u64 start;

	dump_header(self, 0);
	WORDS(PAIR(2, 32 + 3 * 16 + 5 + 2 + 5), 90, 0x1000, 3);
	dump_line(self, 0x1000, 10, "a.js");
	dump_line(self, 0x1004, 11, "\xff");
	dump_line(self, 0x1008, 70, "b.js");
	dump_load(self, 100, 0x1000, 16, "mover");
	WORDS(PAIR(1, 64), 200, PAIR(PID, PID), 0x5000, 0x1000, 0x5000, 16, 0);
	dump_load(self, 300, 0x1000, 16, "next");
	ASSERT_EQ(0, feed_dump(self));
	EXPECT_STREQ("next", name_at(self, 0x1000, 400));
	EXPECT_FALSE(jit_code_line(self->match.code, 0x1000, &line));
	ASSERT_STREQ("mover", name_at(self, 0x5005, 400));
	EXPECT_EQ(15, jit_code_text(self->match.code, &start, &size)[15]);
	EXPECT_EQ(0x5000, start);
	ASSERT_TRUE(jit_code_line(self->match.code, 0x5007, &line));
	EXPECT_STREQ("a.js", line.file);
	EXPECT_EQ(11, line.line);
	ASSERT_TRUE(jit_code_line(self->match.code, 0x5008, &line));
	EXPECT_STREQ("b.js", line.file);
}

TEST_F(jit, lines_are_read_with_the_bias_of_v8_and_dropped_if_their_files_are_no_text)
{
	struct source_line line;

	dump_header(self, 0);
	WORDS(PAIR(2, 32 + 2 * 16 + 5 + 2), 90, 0x1000, 2);
	dump_line(self, 0x1040, 10, "a.js");
	dump_line(self, 0x1044, 11, "\xff");
	WORDS(PAIR(2, 32 + 16 + 4), 90, 0x2000, 1);
	dump_line(self, 0x2040, 10, "\xe1\x81y");
	dump_load(self, 100, 0x1000, 16, "biased");
	dump_load(self, 100, 0x2000, 128, "garbled");
	ASSERT_EQ(0, feed_dump(self));
	ASSERT_STREQ("biased", name_at(self, 0x1000, 100));
	ASSERT_TRUE(jit_code_line(self->match.code, 0x1004, &line));
	EXPECT_EQ(11, line.line);
	ASSERT_STREQ("garbled", name_at(self, 0x2050, 100));
	EXPECT_FALSE(jit_code_line(self->match.code, 0x2050, &line));
}

TEST_F(jit, an_unwind_record_gives_rules_in_the_addresses_of_the_code)
{
	static const u8 eh_frame[] = {
		/* CIE: "zR", relative addresses; the CFA is %rsp+8, with the return address below */
		20,
		0,
		0,
		0,
		0,
		0,
		0,
		0,
		1,
		'z',
		'R',
		0,
		1,
		0x78,
		16,
		1,
		0x1b,
		0x0c,
		7,
		8,
		0x90,
		1,
		0,
		0,
		/* FDE: 16 bytes of code that end where the table starts; after 4 the CFA is %rsp+48 */
		20,
		0,
		0,
		0,
		28,
		0,
		0,
		0,
		0xd0,
		0xff,
		0xff,
		0xff,
		16,
		0,
		0,
		0,
		0,
		0x44,
		0x0e,
		48,
		0,
		0,
		0,
		0,
	};
	const struct rule *rule;

	dump_header(self, 0);
	WORDS(PAIR(4, 40 + sizeof(eh_frame) + 8), 90, sizeof(eh_frame) + 8, 8, 0);
	buffer_append(&self->dump, eh_frame, sizeof(eh_frame));
	WORDS(1);
	dump_load(self, 100, 0x1000, 16, "described");
	dump_load(self, 100, 0x2000, 16, "bare");
	ASSERT_EQ(0, feed_dump(self));
	ASSERT_STREQ("described", name_at(self, 0x1000, 100));
	ASSERT_EQ(1, jit_code_rule_on(self->match.code, &arch_x86_64, 0x1003, &rule));
	EXPECT_EQ(8, rule->cfa.offset);
	ASSERT_EQ(1, jit_code_rule_on(self->match.code, &arch_x86_64, 0x1004, &rule));
	EXPECT_EQ(arch_x86_64.sp, rule->cfa.base);
	EXPECT_EQ(48, rule->cfa.offset);
	EXPECT_EQ(0x1000, rule->function_start);
	EXPECT_EQ(0x1010, rule->function_end);
	ASSERT_STREQ("bare", name_at(self, 0x2000, 100));
	EXPECT_EQ(0, jit_code_rule_on(self->match.code, &arch_x86_64, 0x2004, &rule));
}

TEST_F(jit, damage_in_a_dump_keeps_what_came_before_and_is_reported)
{
	dump_header(self, 0);
	WORDS(PAIR(99, 24), 0, 0); /* a type from the future */
	dump_load(self, 100, 0x1000, 16, "kept");
	WORDS(PAIR(0, 8), 0);
	dump_load(self, 100, 0x2000, 16, "lost");
	ASSERT_EQ(0, feed_dump(self));
	EXPECT_STREQ("kept", name_at(self, 0x1000, 100));
	EXPECT_EQ(1, self->records);
	EXPECT_NE(NULL, strstr((char *)self->notes.data, "jit-names-skipped: /the/file"));
}

TEST_F(jit, names_belong_to_one_address_space)
{
	self->reader.space_time = 500;
	ASSERT_EQ(0, feed_map(self, "1000 10 f\n", 600));
	jit_names_find(self->names, &(struct jit_owner){ PID, 0, 500 }, 0x1000, 400, &self->match);
	EXPECT_EQ(NULL, self->match.code);
	jit_names_find(self->names, &(struct jit_owner){ 8, 500, 900 }, 0x1000, 700, &self->match);
	EXPECT_EQ(NULL, self->match.code);
	jit_names_find(self->names, &(struct jit_owner){ PID, 500, 900 }, 0x1000, 700,
		       &self->match);
	EXPECT_NE(NULL, self->match.code);
}

static bool is_gone(void *gone, u32 pid, u64 space_time, u64 address)
{
	return gone;
}

TEST_F(jit, expiry_keeps_all_that_can_still_be_asked_for)
{
	char line[32];

	ASSERT_EQ(0, feed_map(self, "9000 10 lasting\n", 0));
	for (int turn = 1; turn <= 100; turn++) {
		snprintf(line, sizeof(line), "1000 %x turn%d\n", 16 + turn % 3 * 0x200, turn);
		ASSERT_EQ(0, feed_map(self, line, turn * 10));
	}
	jit_names_expire(self->names, 985, is_gone, NULL);
	EXPECT_EQ(4, jit_names_count(self->names));
	EXPECT_STREQ("turn98", name_at(self, 0x1000, 985));
	EXPECT_STREQ("lasting", name_at(self, 0x9000, 985));
	jit_names_expire(self->names, 985, is_gone, self);
	EXPECT_EQ(0, jit_names_count(self->names));
}

TEST_F(jit, the_index_agrees_with_a_search_of_every_entry)
{
	struct {
		u64 start, size, time;
	} entries[400];
	unsigned int seed = 1;
	char text[64];

	for (int i = 0; i < ARRAY_SIZE(entries); i++) {
		entries[i].start = rand_r(&seed) % 0x20000;
		entries[i].size = 1 + rand_r(&seed) % (4 << rand_r(&seed) % 15);
		entries[i].time = rand_r(&seed) % 50;
		snprintf(text, sizeof(text), "%lx %lx %d\n", entries[i].start, entries[i].size, i);
		ASSERT_EQ(0, feed_map(self, text, entries[i].time));
	}
	for (int turn = 0; turn < 20000; turn++) {
		u64 address = rand_r(&seed) % 0x30000, time = rand_r(&seed) % 50;
		u64 best = UINT64_MAX;

		strcpy(text, "-");
		for (int i = 0; i < ARRAY_SIZE(entries); i++) {
			u64 rank =
				entries[i].time <= time ? time - entries[i].time : entries[i].time;

			if (address - entries[i].start < entries[i].size && rank <= best) {
				best = rank;
				snprintf(text, sizeof(text), "%d", i);
			}
		}
		ASSERT_STREQ(text, name_at(self, address, time));
	}
}

TEST_F(jit, the_dumps_of_the_corpus_have_their_known_counts)
{
	FILE *sources = fopen(CORPUS "../SOURCES.tsv", "re");
	char line[1024], name[64], count[16], path[128];
	int files = 0;

	if (!sources)
		SKIP(return, "../shared/corpus is not there");
	self->reader.origin = JIT_DUMP;
	self->reader.path = path;
	while (fgets(line, sizeof(line), sources)) {
		if (sscanf(line, "jitdump/%63s jitdump %15s", name, count) != 2)
			continue;
		snprintf(path, sizeof(path), CORPUS "%s", name);
		self->records = 0;
		EXPECT_EQ(0, jit_read_local(&self->reader, NULL));
		EXPECT_EQ(strtoul(count, NULL, 10), self->records);
		EXPECT_STRNE("-", name_at(self, self->last_start, UINT64_MAX));
		files++;
	}
	fclose(sources);
	EXPECT_EQ(4, files);
	EXPECT_EQ(0, self->notes.size);
}

TEST_HARNESS_MAIN
