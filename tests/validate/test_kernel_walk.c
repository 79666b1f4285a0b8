// SPDX-License-Identifier: GPL-2.0-only
/*
 * The second walk over constructed kernel stacks: NMI and exception stacks, which a timer never
 * samples, and kernels whose own unwinder is wrong. Each test writes a trace and validates it.
 */
#include <elf.h>
#include <sys/mman.h>
#include <tracedec/validate.h>

#include "base/array.h"
#include "image/kernel/kernel_code.h"
#include "trace/tdc/writer.h"

#include <kselftest_harness.h>

#define TEXT 0xffffffff81000000
#define TABLE_AT 0xffffffff82000000
#define FUNCTION_SIZE 64
#define AFTER_CALL 0x18
#define STACK_WORDS 128

/* In the numbers of the kernel's orc_types.h. */
enum {
	REG_NONE,
	REG_PREV_SP,
	REG_BP = 4,
	REG_SP = 5,
	REG_SP_INDIRECT = 9
};
enum {
	END,
	CALL,
	REGS,
	IRET
};

enum function {
	NMI_HANDLER,
	NMI_ENTRY,
	IRQ_HANDLER,
	IRQ_SWITCH,
	IRQ_ENTRY,
	FAULT_HANDLER,
	FAULT_ENTRY,
	EARLY_ENTRY,
	COPY,
	SYSCALL,
	SYSCALL_ENTRY,
	NR_FUNCTIONS
};

struct row {
	const char *name;
	int type, sp_reg, sp_offset;
};

static const struct row true_rows[NR_FUNCTIONS] = {
	{ "exc_nmi", CALL, REG_SP, 24 },
	{ "asm_exc_nmi", REGS, REG_SP, 0 },
	{ "handle_irq", CALL, REG_SP, 16 },
	{ "common_interrupt", CALL, REG_SP_INDIRECT, 16 },
	{ "asm_common_interrupt", REGS, REG_SP, 0 },
	{ "exc_page_fault", CALL, REG_SP, 8 },
	{ "asm_exc_page_fault", REGS, REG_SP, 0 },
	{ "asm_exc_debug", IRET, REG_SP, 8 },
	{ "copy_user", CALL, REG_BP, 16 },
	{ "do_syscall_64", CALL, REG_SP, 32 },
	{ "entry_SYSCALL_64", REGS, REG_SP, 0 },
};

struct stack {
	u64 base;
	u64 sp;
	u64 words[STACK_WORDS];
};

/* The stacks are built from the root down, as the machine would. */
struct kernel {
	struct chunk_sink sink;
	int fd;
	u16 machine;
	enum orc_format format; /* unknown for frame pointers */
	struct row rows[NR_FUNCTIONS];
	struct stack stacks[3];
	u64 regs[MAX_REGS];
	u64 chain[32];
	u32 nr_chain;
	u32 flags;
	const char *vmlinux;
	bool replaced; /* the text changed just after the sample, and was read too late */
};

static u64 inside(enum function function)
{
	return TEXT + function * FUNCTION_SIZE + 0x20;
}

static u64 return_to(enum function function)
{
	return TEXT + function * FUNCTION_SIZE + AFTER_CALL;
}

static void push(struct stack *stack, u64 word)
{
	stack->sp -= 8;
	stack->words[(stack->sp - stack->base) / 8] = word;
}

static void skip(struct stack *stack, int words)
{
	while (words--)
		push(stack, 0x1111);
}

static void passes(struct kernel *kernel, u64 address)
{
	memmove(kernel->chain + 1, kernel->chain, kernel->nr_chain++ * sizeof(u64));
	kernel->chain[0] = address;
}

static void call_from(struct kernel *kernel, struct stack *stack, enum function caller)
{
	push(stack, return_to(caller));
	passes(kernel, return_to(caller));
}

static void interrupt(struct kernel *kernel, struct stack *stack, u64 ip, u64 sp)
{
	push(stack, 0x18);
	push(stack, sp);
	push(stack, 0x246);
	push(stack, ip >> 63 ? 0x10 : 0x33);
	push(stack, ip);
	if (ip >> 63)
		passes(kernel, ip);
}

/* The rest of a struct pt_regs. */
static void save_registers(struct stack *stack, u64 bp)
{
	skip(stack, 11);
	push(stack, bp);
	skip(stack, 4);
}

static void start(struct kernel *kernel, u16 machine, enum orc_format format)
{
	/* The exception stack lies lowest, and the interrupt stack above the task's. */
	static const u64 bases[] = { 0xffffc90000100000, 0xffffc90000800000, 0xfffffe0000010000 };

	*kernel = (struct kernel){ .machine = machine, .format = format };
	memcpy(kernel->rows, true_rows, sizeof(true_rows));
	for (int i = 0; i < 3; i++) {
		kernel->stacks[i].base = bases[i];
		kernel->stacks[i].sp = bases[i] + sizeof(kernel->stacks[i].words);
	}
}

static void sample_at(struct kernel *kernel, enum function function, u64 sp, u64 fp)
{
	const struct arch *arch = arch_by_machine(kernel->machine);

	kernel->regs[arch->pc] = inside(function);
	kernel->regs[arch->sp] = sp;
	kernel->regs[arch->fp] = fp;
	passes(kernel, inside(function));
}

/* Returns the frame pointer of copy_user, which a system call has called. */
static u64 enter_copy(struct kernel *kernel)
{
	struct stack *task = &kernel->stacks[0];
	u64 bp;

	interrupt(kernel, task, 0x401000, 0x7ffc0000);
	save_registers(task, 0);
	call_from(kernel, task, SYSCALL_ENTRY);
	skip(task, 3);
	call_from(kernel, task, SYSCALL);
	push(task, 0);
	bp = task->sp;
	skip(task, 5);
	return bp;
}

/* An NMI in an interrupt in a page fault in a system call: three stacks. */
static void nest_all(struct kernel *kernel, enum orc_format format)
{
	struct stack *task = &kernel->stacks[0], *irq = task + 1, *nmi = task + 2;
	u64 bp;

	start(kernel, EM_X86_64, format);
	bp = enter_copy(kernel);
	interrupt(kernel, task, inside(COPY), task->sp);
	save_registers(task, bp);
	call_from(kernel, task, FAULT_ENTRY);
	interrupt(kernel, task, inside(FAULT_HANDLER), task->sp);
	save_registers(task, 0);
	call_from(kernel, task, IRQ_ENTRY);
	skip(task, 1);
	push(irq, task->sp);
	call_from(kernel, irq, IRQ_SWITCH);
	skip(irq, 1);
	interrupt(kernel, nmi, inside(IRQ_HANDLER), irq->sp);
	save_registers(nmi, 0);
	call_from(kernel, nmi, NMI_ENTRY);
	skip(nmi, 2);
	sample_at(kernel, NMI_HANDLER, nmi->sp, 0);
}

static void encode_row(const struct row *row, enum orc_format format, u8 *entry)
{
	static const u8 since_7_1[] = { 0, 8, 2, 5, 4, 3, 6, 7, 10, 9 };
	bool signal = row->type >= REGS;

	memcpy(entry, (s16[]){ row->sp_offset, 0 }, 4);
	entry[4] = row->sp_reg;
	if (format == ORC_FORMAT_7_1)
		entry[4] = since_7_1[entry[4] & 15] | since_7_1[entry[4] >> 4] << 4;
	if (format >= ORC_FORMAT_6_4)
		entry[5] = (row->type + 1) | signal << 3;
	else if (row->type == END)
		entry[5] = format == ORC_FORMAT_6_3 ? 8 : 4;
	else
		entry[5] = (row->type - 1) | (format == ORC_FORMAT_6_3 && signal) << 2;
}

static int put_chunk(struct chunk_sink *sink, const void *data, size_t size,
		     struct tracedec_error *err)
{
	return write(container_of(sink, struct kernel, sink)->fd, data, size) == size ? 0 : -EIO;
}

static void put(struct writer *writer, struct record record)
{
	record.time = 1000;
	if (writer_put(writer, &record, NULL))
		abort();
}

static void put_code(struct writer *writer, enum kernel_code_kind kind, u32 format, u64 address,
		     const void *data, size_t size)
{
	put(writer, (struct record){ .type = RECORD_KERNEL_CODE,
				     .code = { kind, format, address, "", data, size } });
}

/* Each function is traps, but for an indirect call. */
static void put_kernel(const struct kernel *kernel, struct writer *writer)
{
	u8 text[KERNEL_PAGE_SIZE], entries[NR_FUNCTIONS][ORC_ENTRY_SIZE];
	u32 flags = kernel->format ? 0 : KERNEL_PAGE_FRAME_POINTERS;
	s32 ips[NR_FUNCTIONS];

	memset(text, kernel->machine == EM_X86_64 ? 0xcc : 0, sizeof(text));
	for (int i = 0; i < NR_FUNCTIONS; i++) {
		u64 address = TEXT + i * FUNCTION_SIZE;

		memcpy(text + i * FUNCTION_SIZE + AFTER_CALL - 4,
		       kernel->machine == EM_X86_64 ? "\x90\x90\xff\xd0" : "\x60\x00\x3f\xd6", 4);
		ips[i] = address - (TABLE_AT + i * sizeof(s32));
		encode_row(&kernel->rows[i], kernel->format, entries[i]);
		put(writer,
		    (struct record){ .type = RECORD_KERNEL_SYMBOL,
				     .symbol = { address, FUNCTION_SIZE, true_rows[i].name, "" } });
	}
	if (kernel->replaced) {
		put_code(writer, KERNEL_TEXT, 0, TEXT, text, sizeof(text));
		memset(text, 0x90, sizeof(text));
		flags |= 50 << KERNEL_PAGE_LAG_SHIFT;
	}
	put_code(writer, KERNEL_TEXT, flags, TEXT, text, sizeof(text));
	if (!kernel->format)
		return;
	put_code(writer, KERNEL_ORC_IPS, kernel->format, TABLE_AT, ips, sizeof(ips));
	put_code(writer, KERNEL_ORC_ENTRIES, kernel->format, TEXT, entries, sizeof(entries));
}

static void write_trace(struct kernel *kernel)
{
	const struct arch *arch = arch_by_machine(kernel->machine);
	struct writer *writer = writer_new(&kernel->sink, 1);
	struct segment segments[3];
	struct raw_stack raw = { .flags = TRACECAP_STACK_NO_USER | kernel->flags,
				 .nr_kernel = kernel->nr_chain,
				 .kernel = kernel->chain,
				 .segments = segments,
				 .kernel_regs = { kernel->regs, BIT(arch->nr_regs) - 1 } };

	for (const struct stack *stack = kernel->stacks; stack < kernel->stacks + 3; stack++) {
		size_t unused = stack->sp - stack->base;

		if (unused < sizeof(stack->words))
			segments[raw.nr_segments++] =
				(struct segment){ stack->sp, (u8 *)stack->words + unused,
						  sizeof(stack->words) - unused,
						  SEGMENT_KERNEL_STACK };
	}
	put(writer, (struct record){ .type = RECORD_HOST,
				     .host = { .machine = kernel->machine,
					       .backend = "kmod",
					       .kernel_release = "",
					       .kernel_build_id = "",
					       .command = "" } });
	put(writer, (struct record){ .type = RECORD_COUNTER, .counter.name = "cycles" });
	put_kernel(kernel, writer);
	put(writer, (struct record){ .type = RECORD_SAMPLE, .pid = 7, .tid = 7, .stack = &raw });
	if (writer_finish(writer, 2000, NULL))
		abort();
	writer_free(writer);
}

/* The outcome, the verdict and the findings, in a line. */
static const char *validate(struct kernel *kernel)
{
	const struct tracedec_open_opts opts = { .size = sizeof(opts),
						 .flags = TRACEDEC_OPEN_ADDRESSES,
						 .vmlinux = kernel->vmlinux };
	static const char *const outcomes[] = { "passed", "failed", "inconclusive" };
	struct tracedec_validation *result;
	struct tracedec_session *session;
	static char line[256];
	int length = 0;

	kernel->sink.put = put_chunk;
	kernel->fd = memfd_create("trace", 0);
	write_trace(kernel);
	snprintf(line, sizeof(line), "/proc/self/fd/%d", kernel->fd);
	if (tracedec_open(line, &opts, &session, NULL) ||
	    tracedec_validate(session, NULL, &result, NULL))
		return "error";
	tracedec_close(session);
	close(kernel->fd);
	for (int verdict = 0; verdict < TRACEDEC_NR_VERDICTS; verdict++)
		if (result->verdicts[verdict])
			length = sprintf(line, "%s, %s%s", outcomes[result->outcome],
					 tracedec_verdict_name(verdict),
					 result->kernel_stacks ? "" : " on trust");
	for (size_t i = 0; i < result->nr_findings; i++)
		length += sprintf(line + length, ", %s %s+%#lx", result->findings[i]->kind,
				  result->findings[i]->function, result->findings[i]->offset);
	if (result->nr_findings && result->findings[0]->file)
		sprintf(line + length, " at line %u", result->findings[0]->line);
	tracedec_validation_free(result);
	return line;
}

TEST(nested_nmi_interrupt_and_exception_stacks_are_walked_in_every_format)
{
	struct kernel kernel;

	for (enum orc_format format = ORC_FORMAT_4_14; format < NR_ORC_FORMATS; format++) {
		nest_all(&kernel, format);
		ASSERT_EQ(10, kernel.nr_chain);
		EXPECT_STREQ("passed, complete", validate(&kernel));
	}
}

TEST(an_nmi_in_entry_code_that_has_saved_no_register_keeps_the_frame_pointer)
{
	struct kernel kernel;
	struct stack *task = &kernel.stacks[0], *debug = task + 1, *nmi = task + 2;
	u64 bp;

	start(&kernel, EM_X86_64, ORC_FORMAT_6_4);
	bp = enter_copy(&kernel);
	interrupt(&kernel, debug, inside(COPY), task->sp);
	skip(debug, 1);
	interrupt(&kernel, nmi, inside(EARLY_ENTRY), debug->sp);
	save_registers(nmi, bp);
	sample_at(&kernel, NMI_ENTRY, nmi->sp, 0);
	EXPECT_STREQ("passed, complete", validate(&kernel));
}

TEST(a_row_that_ends_the_stack_is_a_root_in_every_format)
{
	struct kernel kernel;

	for (enum orc_format format = ORC_FORMAT_4_14; format < NR_ORC_FORMATS; format++) {
		nest_all(&kernel, format);
		kernel.rows[SYSCALL] = (struct row){ .type = END };
		kernel.nr_chain--;
		EXPECT_STREQ("passed, complete", validate(&kernel));
	}
}

TEST(a_kernel_that_stops_at_a_change_of_stacks_is_a_mismatch)
{
	struct kernel kernel;

	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.nr_chain = 2;
	EXPECT_STREQ("failed, broken, kernel-mismatch asm_exc_nmi+0x18", validate(&kernel));
}

TEST(a_kernel_that_skips_a_frame_is_a_mismatch)
{
	struct kernel kernel;

	nest_all(&kernel, ORC_FORMAT_4_14);
	memmove(kernel.chain + 5, kernel.chain + 6, (--kernel.nr_chain - 5) * sizeof(u64));
	EXPECT_STREQ("failed, broken, kernel-mismatch asm_common_interrupt+0x18",
		     validate(&kernel));
}

TEST(a_kernel_that_goes_on_past_the_root_is_a_mismatch)
{
	struct kernel kernel;

	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.chain[kernel.nr_chain++] = return_to(COPY);
	EXPECT_STREQ("failed, broken, kernel-mismatch entry_SYSCALL_64+0x18", validate(&kernel));
}

TEST(a_chain_that_met_its_depth_limit_is_no_mismatch)
{
	struct kernel kernel;

	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.nr_chain = 3;
	kernel.flags = TRACECAP_STACK_KERNEL_LIMIT;
	EXPECT_STREQ("passed, complete, depth-limit handle_irq+0x20", validate(&kernel));
}

TEST(a_wrong_row_that_misleads_both_walks_fails_the_call_site_check)
{
	struct kernel kernel;
	struct stack *irq = &kernel.stacks[1];

	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.rows[IRQ_HANDLER].sp_offset = 8;
	irq->words[(irq->sp - irq->base) / 8] = inside(SYSCALL);
	kernel.chain[3] = inside(SYSCALL);
	kernel.nr_chain = 4;
	EXPECT_STREQ("failed, broken, wrong-rule handle_irq+0x20", validate(&kernel));
}

TEST(a_wrong_row_for_saved_registers_is_blamed)
{
	struct kernel kernel;

	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.rows[FAULT_ENTRY].sp_offset = 8;
	kernel.nr_chain = 7;
	EXPECT_STREQ("failed, broken, wrong-rule asm_exc_page_fault+0x18", validate(&kernel));
}

TEST(a_stack_that_was_not_copied_blames_nobody)
{
	struct kernel kernel;

	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.stacks[0].sp = kernel.stacks[0].base + sizeof(kernel.stacks[0].words);
	EXPECT_STREQ("inconclusive, complete on trust", validate(&kernel));
}

TEST(code_that_was_replaced_before_the_recorder_read_it_blames_nobody)
{
	struct kernel kernel;

	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.replaced = true;
	EXPECT_STREQ("inconclusive, complete on trust", validate(&kernel));
}

TEST(x86_64_frame_pointers_lead_through_encoded_registers)
{
	struct kernel kernel;
	struct stack *task = &kernel.stacks[0], *nmi = task + 2;
	u64 bp;

	start(&kernel, EM_X86_64, ORC_FORMAT_UNKNOWN);
	call_from(&kernel, task, SYSCALL_ENTRY);
	push(task, 0);
	bp = task->sp;
	interrupt(&kernel, nmi, inside(SYSCALL), task->sp);
	save_registers(nmi, bp);
	bp = nmi->sp + 1;
	call_from(&kernel, nmi, NMI_ENTRY);
	push(nmi, bp);
	sample_at(&kernel, NMI_HANDLER, nmi->sp, nmi->sp);
	EXPECT_STREQ("passed, complete", validate(&kernel));
}

TEST(arm64_frame_records_lead_through_signed_addresses_and_exceptions)
{
	struct kernel kernel;
	struct stack *task = &kernel.stacks[0], *irq = task + 1;
	u64 fp, record;

	start(&kernel, EM_AARCH64, ORC_FORMAT_UNKNOWN);
	push(task, 0);
	push(task, 0);
	fp = task->sp;
	passes(&kernel, return_to(SYSCALL_ENTRY));
	push(task, return_to(SYSCALL_ENTRY) ^ 0x5a2b000000000000);
	push(task, fp);
	fp = task->sp;
	/* The end of a struct pt_regs: x29, x30, sp, pc, five words, and the record. */
	passes(&kernel, inside(SYSCALL));
	push(task, inside(SYSCALL));
	push(task, fp);
	record = task->sp;
	skip(task, 5);
	push(task, inside(SYSCALL));
	skip(task, 2);
	push(task, fp);
	call_from(&kernel, irq, IRQ_ENTRY);
	push(irq, record);
	sample_at(&kernel, IRQ_HANDLER, irq->sp, irq->sp);
	EXPECT_STREQ("passed, complete", validate(&kernel));

	irq->words[STACK_WORDS - 1] = kernel.chain[1] = inside(IRQ_ENTRY);
	EXPECT_STREQ("failed, broken, no-frame-pointer handle_irq+0x20", validate(&kernel));
}

/* The kernel ran 4 MiB above its link address, and has two static functions of the same name. */
TEST(vmlinux_gives_the_source_line_of_a_finding)
{
	char directory[] = "/tmp/tracedec-XXXXXX", command[1024], path[64];
	struct kernel kernel;

	ASSERT_NE(NULL, mkdtemp(directory));
	snprintf(path, sizeof(path), "%s/vmlinux", directory);
	snprintf(command, sizeof(command),
		 "cd %s && f='.type asm_exc_nmi,%%function; asm_exc_nmi:' &&"
		 "e='.size asm_exc_nmi,.-asm_exc_nmi' &&"
		 "printf '%%s\\n' '.type _stext,%%function; _stext: nop; .size _stext,4; .org 16'"
		 " \"$f nop; $e; .org 64\" >a.s &&"
		 "printf '%%s\\n' \"$f nop; .org 20\" nop nop nop nop nop \".org 64; $e\" >b.s &&"
		 "cc -g -nostdlib -static -Wl,-e0,-Ttext=0xffffffff80c00000 -o vmlinux a.s b.s",
		 directory);
	ASSERT_EQ(0, system(command));
	nest_all(&kernel, ORC_FORMAT_6_4);
	kernel.nr_chain = 2;
	kernel.vmlinux = path;
	/* The call's last byte is at offset 23: in the fourth nop on x86-64, the first on arm64. */
	EXPECT_STREQ(arch_of_host() == &arch_x86_64 ?
			     "failed, broken, kernel-mismatch asm_exc_nmi+0x18 at line 5" :
			     "failed, broken, kernel-mismatch asm_exc_nmi+0x18 at line 2",
		     validate(&kernel));
	kernel.vmlinux = "/dev/null";
	EXPECT_STREQ("error", validate(&kernel));
	snprintf(command, sizeof(command), "rm -r %s", directory);
	EXPECT_EQ(0, system(command));
}

TEST(an_orc_format_is_never_guessed)
{
	const u8 unknown[ORC_HEADER_SIZE] = { 1 };

	EXPECT_EQ(ORC_FORMAT_4_14, orc_format(NULL, "6.1.0-28-amd64"));
	EXPECT_EQ(ORC_FORMAT_6_3, orc_format(NULL, "6.3.13"));
	EXPECT_EQ(ORC_FORMAT_UNKNOWN, orc_format(NULL, "6.12.0"));
	EXPECT_EQ(ORC_FORMAT_UNKNOWN, orc_format(NULL, "5.14.0-570.el9.x86_64"));
	EXPECT_EQ(ORC_FORMAT_UNKNOWN, orc_format(unknown, "6.1.0"));
}

TEST(the_header_of_linux_7_1_brings_its_register_numbers)
{
	const u8 header[ORC_HEADER_SIZE] = { 0x13, 0x7c, 0x36, 0xad, 0x76, 0x27, 0xc4,
					     0xdd, 0x55, 0x93, 0x21, 0x76, 0xbb, 0x0e,
					     0xcd, 0xbd, 0x50, 0x41, 0xfc, 0x82 };
	/* A realigned frame: the CFA is in %rax, and %rbp is saved 16 bytes below it. */
	const u8 entry[ORC_ENTRY_SIZE] = { 0, 0, 0xf0, 0xff, 8 << 4 | 1, 2 };
	union orc_rule out;

	ASSERT_EQ(ORC_CALL, orc_rule(orc_format(header, "7.1.0"), entry, &out));
	EXPECT_EQ(0, out.rule.cfa.base);
	EXPECT_FALSE(out.rule.cfa.load);
	ASSERT_EQ(1, out.rule.nr_saved);
	EXPECT_EQ(RULE_BASE_CFA, out.rule.saved[0].base);
	EXPECT_EQ(-16, out.rule.saved[0].offset);
}

TEST_HARNESS_MAIN
