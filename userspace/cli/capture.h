/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The options that say what to capture, which record, top and agent share. They are used like those of
 * input.h, but with "+:" before the letters, so that a command keeps its own options.
 */
#ifndef CLI_CAPTURE_H
#define CLI_CAPTURE_H

#include <tracedec/record.h>

#include "cli/options.h"

enum {
	OPT_BACKEND = OPT_CAPTURE,
	OPT_CALL_GRAPH,
	OPT_STACK_SIZE,
	OPT_KERNEL_STACKS,
	OPT_NO_SCHED,
	OPT_NO_RUNTIMES,
	OPT_WAIT_STACKS,
	OPT_KEEP,
	OPT_VALUE,
};

#define CAPTURE_LETTERS "ap:G:C:F:c:e:d:m:g"

/* clang-format off */
#define CAPTURE_OPTIONS \
	{ "all-cpus", no_argument, NULL, 'a' }, \
	{ "pid", required_argument, NULL, 'p' }, \
	{ "cgroup", required_argument, NULL, 'G' }, \
	{ "cpu", required_argument, NULL, 'C' }, \
	{ "freq", required_argument, NULL, 'F' }, \
	{ "count", required_argument, NULL, 'c' }, \
	{ "event", required_argument, NULL, 'e' }, \
	{ "value", required_argument, NULL, OPT_VALUE }, \
	{ "duration", required_argument, NULL, 'd' }, \
	{ "ring-size", required_argument, NULL, 'm' }, \
	{ "backend", required_argument, NULL, OPT_BACKEND }, \
	{ "call-graph", required_argument, NULL, OPT_CALL_GRAPH }, \
	{ "stack-size", required_argument, NULL, OPT_STACK_SIZE }, \
	{ "kernel-stacks", no_argument, NULL, OPT_KERNEL_STACKS }, \
	{ "no-sched", no_argument, NULL, OPT_NO_SCHED }, \
	{ "no-runtimes", no_argument, NULL, OPT_NO_RUNTIMES }, \
	{ "wait-stacks", required_argument, NULL, OPT_WAIT_STACKS }, \
	{ "keep", required_argument, NULL, OPT_KEEP }
/* clang-format on */

#define CAPTURE_HELP                                                                                  \
	"\nThe target is COMMAND and all that it starts, or one of these until COMMAND ends:\n"       \
	"  -a, --all-cpus         every process\n"                                                    \
	"  -p, --pid PID,...      running processes and their descendants\n"                          \
	"  -G, --cgroup PATH      a cgroup and those below it\n"                                      \
	"  -C, --cpu LIST         sample the target only on these CPUs, such as 0-3,8; with no\n"     \
	"                         other target, every process\n"                                      \
	"\nSampling:\n"                                                                               \
	"  -e, --event EVENT      cycles, cpu-clock, cache-misses, rNNN, ...; add :u or :k for one\n" \
	"                         mode (default: cycles if they work, else cpu-clock). Or a probe:\n" \
	"                         a tracepoint, kprobe:FUNCTION, uprobe:FILE:FUNCTION,\n"             \
	"                         usdt:FILE:PROVIDER:NAME or mem:ADDRESS. May be repeated.\n"         \
	"      --value WHAT       store this with each hit of the probe before it: arg0 to arg5,\n"   \
	"                         or a field that \"tracedec list\" shows\n"                          \
	"  -F, --freq HZ          samples a second on each CPU (default: 999)\n"                      \
	"  -c, --count PERIOD     one sample in PERIOD events instead. After an -e, -F and -c are\n"  \
	"                         that event's; without them a probe takes every hit\n"               \
	"  -d, --duration TIME    stop after this long: 500ms, 10s\n"                                 \
	"      --backend NAME     auto, kmod, bpf or perf\n"                                          \
	"  -m, --ring-size SIZE   the ring of each CPU (default: 4M, less if memory is short)\n"      \
	"\nStacks:\n"                                                                                 \
	"      --call-graph MODE  dwarf: frame pointers and a stack snapshot (default);\n"            \
	"                         fp: frame pointers alone. -g is accepted and changes nothing.\n"    \
	"      --stack-size SIZE  the limit of a snapshot (default: 256K)\n"                          \
	"      --kernel-stacks    take raw kernel stacks too, for validate (kmod only)\n"             \
	"      --no-sched         leave out context switches and wake-ups\n"                          \
	"      --no-runtimes      do not read the frames of Python, Java and JavaScript\n"            \
	"      --wait-stacks N    stacks of waits and wakers a second on each CPU, or all\n"          \
	"                         (default: 4000)\n"

/* It starts zeroed. */
struct cli_capture {
	struct tracedec_record_opts opts;
	s32 *pids;
	s32 *cpus;
	struct tracedec_record_event events[TRACEDEC_MAX_EVENTS];
	const struct tracedec_record_event *event_list[TRACEDEC_MAX_EVENTS];
	size_t last_events; /* the first of the events that the last -e named */
};

/* Takes one of CAPTURE_OPTIONS. Returns an exit status. */
int cli_capture_option(struct cli_capture *capture, int opt);

/* Takes what is left after the options as the command, and completes @opts but for its callback. */
void cli_capture_operands(struct cli_capture *capture, int argc, char **argv);

void cli_capture_free(struct cli_capture *capture);

/* Has @handler take the signals that end a recording, and SIGUSR2. */
void cli_capture_handle_signals(void (*handler)(int));

/* Turns the @command_status of a record summary into an exit status. */
int cli_capture_exit_status(s64 status);

#endif
