// SPDX-License-Identifier: GPL-2.0-only
/* --vmlinux with --inline. This program stands in for the kernel, at a slide from its own file. */
#include <sys/auxv.h>
#include <tracedec/session.h>
#include <unistd.h>

#include "base/io.h"
#include "image/elf/elf.h"
#include "trace/tdc/writer.h"

#include <kselftest_harness.h>

#define SLIDE UINT64_C(0xffffffff81200000)

static const u32 inlined_line = __LINE__ + 3;
static inline __attribute__((always_inline)) u64 inlined(u64 (*callee)(void))
{
	return callee() + 1;
}

u64 stext(u64 (*callee)(void)) asm("_stext");

static const u32 call_line = __LINE__ + 3;
__attribute__((noinline)) u64 stext(u64 (*callee)(void))
{
	return inlined(callee);
}

static u64 return_address(void)
{
	return (uintptr_t)__builtin_return_address(0);
}

FIXTURE(kernel)
{
	struct chunk_sink sink;
	int fd;
	u64 slide;
	struct tracedec_session *session;
};

static int put_chunk(struct chunk_sink *sink, const void *data, size_t size,
		     struct tracedec_error *err)
{
	return io_write(container_of(sink, FIXTURE_DATA(kernel), sink)->fd, data, size);
}

FIXTURE_SETUP(kernel)
{
	self->sink.put = put_chunk;
	self->slide = SLIDE;
	self->fd = io_temporary();
}

FIXTURE_TEARDOWN(kernel)
{
	tracedec_close(self->session);
	close(self->fd);
}

/* Writes a trace of one sample in the inlined call, and decodes it. */
static int decode(FIXTURE_DATA(kernel) * self, const char *build_id,
		  const struct tracedec_event **event, struct tracedec_error *err)
{
	struct tracedec_open_opts opts = { .size = sizeof(opts),
					   .flags = TRACEDEC_OPEN_INLINE,
					   .vmlinux = "/proc/self/exe" };
	u64 (*volatile callee)(void) = return_address;
	struct writer *writer = writer_new(&self->sink, 1);
	u64 shift, address;
	struct raw_stack stack = { .nr_kernel = 1, .kernel = &address };
	struct elf_file *file;
	char path[32];

	if (elf_file_open(opts.vmlinux, &file))
		return -ENOEXEC;
	shift = self->slide + file->header.e_entry - getauxval(AT_ENTRY);
	address = stext(callee) - 2 + shift;
	struct record records[] = {
		{ .type = RECORD_HOST,
		  .host = { .machine = file->header.e_machine,
			    .backend = "bpf",
			    .kernel_release = "",
			    .kernel_build_id = build_id,
			    .command = "" } },
		{ .type = RECORD_COUNTER, .counter.name = "cpu-clock" },
		{ .type = RECORD_KERNEL_SYMBOL,
		  .symbol = { (uintptr_t)stext + shift, 256, "_stext", "" } },
		{ .type = RECORD_SAMPLE, .time = 5, .pid = 1, .tid = 1, .stack = &stack },
	};

	elf_file_close(file);
	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		writer_put(writer, &records[i], NULL);
	writer_finish(writer, 10, NULL);
	writer_free(writer);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", self->fd);
	return tracedec_open(path, &opts, &self->session, err) ?:
		       tracedec_next(self->session, event, err);
}

TEST_F(kernel, frames_get_their_lines_and_inlined_functions)
{
	const struct tracedec_event *event;
	struct tracedec_error err;

	ASSERT_EQ(1, decode(self, "", &event, &err));
	ASSERT_STREQ("inlined", event->stack->frame->name);
	EXPECT_EQ(inlined_line, event->stack->frame->line);
	EXPECT_STREQ("_stext", event->stack->caller->frame->name);
	EXPECT_EQ(call_line, event->stack->caller->frame->line);
}

TEST_F(kernel, a_slide_may_be_as_fine_as_the_efi_stub_of_arm64_makes_it)
{
	const struct tracedec_event *event;
	struct tracedec_error err;

	self->slide += 3 * (64 * KIB);
	ASSERT_EQ(1, decode(self, "", &event, &err));
	EXPECT_EQ(inlined_line, event->stack->frame->line);
}

TEST_F(kernel, the_file_of_another_build_is_refused)
{
	const struct tracedec_event *event;
	struct tracedec_error err;

	ASSERT_EQ(-EINVAL, decode(self, "0123456789abcdef", &event, &err));
	EXPECT_NE(NULL, strstr(err.message, "is not the kernel that was traced"));
}

TEST_HARNESS_MAIN
