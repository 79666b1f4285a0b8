/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The FILE operand and the options of every command that reads a trace. Each function returns 0, or
 * EXIT_UNUSABLE after it has said what is wrong.
 */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <tracedec/session.h>

#include "cli/options.h"

enum {
	OPT_FROM = OPT_INPUT,
	OPT_TO,
	OPT_PID,
	OPT_TID,
	OPT_CPU,
	OPT_FOCUS,
	OPT_IGNORE,
	OPT_COMM,
	OPT_CGROUP,
	OPT_EVENT,
	OPT_IDLE,
	OPT_INLINE,
	OPT_FRAMES,
	OPT_SYSROOT,
	OPT_VMLINUX,
};

#define INPUT_LETTERS "i:j:"

/* clang-format off */
#define INPUT_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "jobs", required_argument, NULL, 'j' }, \
	{ "from", required_argument, NULL, OPT_FROM }, \
	{ "to", required_argument, NULL, OPT_TO }, \
	{ "pid", required_argument, NULL, OPT_PID }, \
	{ "tid", required_argument, NULL, OPT_TID }, \
	{ "cpu", required_argument, NULL, OPT_CPU }, \
	{ "focus", required_argument, NULL, OPT_FOCUS }, \
	{ "ignore", required_argument, NULL, OPT_IGNORE }, \
	{ "comm", required_argument, NULL, OPT_COMM }, \
	{ "cgroup", required_argument, NULL, OPT_CGROUP }, \
	{ "event", required_argument, NULL, OPT_EVENT }, \
	{ "idle", no_argument, NULL, OPT_IDLE }, \
	{ "inline", no_argument, NULL, OPT_INLINE }, \
	{ "frames", required_argument, NULL, OPT_FRAMES }, \
	{ "sysroot", required_argument, NULL, OPT_SYSROOT }, \
	{ "vmlinux", required_argument, NULL, OPT_VMLINUX }
/* clang-format on */

#define FRAMES_HELP \
	"      --frames WHICH     with Python, Java or JavaScript: all (default), language or native\n"

#define INPUT_HELP                                                                                  \
	"\nFILE is a .tdc file, a perf.data file or the text of \"perf script\", gzipped or not.\n" \
	"It is trace.tdc by default, and - is standard input. Several files of one\n"               \
	"\"record --rotate\" are read as one trace.\n"                                              \
	"  -i, --input FILE       the same as FILE\n" INPUT_FILTER_HELP

#define INPUT_FILTER_HELP                                                                           \
	"  -j, --jobs N           decode on N threads (default: one for each CPU)\n"                \
	"      --from T, --to T   keep this part: seconds from the start of the trace, or a time\n" \
	"                         of day such as 14:03:22.5\n"                                      \
	"      --pid PID,...      keep these processes\n"                                           \
	"      --tid TID,...      keep these threads\n"                                             \
	"      --cpu LIST         keep these CPUs, such as 0-3,8\n"                                 \
	"      --focus REGEX      keep the stacks that hold a function which matches\n"             \
	"      --ignore REGEX     leave those out\n"                                                \
	"      --comm NAME        keep the threads and processes of this name\n"                    \
	"      --cgroup PATH      keep this cgroup and those below it\n"                            \
	"      --event NAME       count this event (default: the one with the most samples)\n"      \
	"      --idle             count the samples of idle CPUs, as the thread \"swapper\"\n"      \
	"      --inline           show inlined functions and source lines\n" FRAMES_HELP            \
	"      --sysroot DIR      look for binaries and kernel modules under DIR first\n"           \
	"      --vmlinux FILE     take the kernel's source lines from FILE\n"

/* It starts zeroed. */
struct cli_input {
	const char *path;
	const char **more_paths;
	struct tracedec_open_opts opts;
	s32 *pids;
	s32 *tids;
	s32 *cpus;
	const char **comms;
	const char **sysroots;
	const char **focus;
	const char **ignore;
	struct tracedec_session *session;
	bool prints_while_decoding; /* so a progress line would mix with the output */
};

/* A mistyped path would otherwise show only as names that are missing. */
int cli_check_path(const char *option, const char *path, bool want_directory);

/* Parses the value of --frames into an enum tracedec_frames. */
int cli_parse_frames(const char *text, u64 *frames);

/* Takes one of INPUT_OPTIONS. */
int cli_input_option(struct cli_input *input, int opt);

/* Takes what is left after the options, and completes @path and @opts. */
int cli_input_operands(struct cli_input *input, int argc, char **argv);

/* Sets @session. @flags are the TRACEDEC_OPEN_* that the command needs. */
int cli_input_open(struct cli_input *input, u32 flags);

/* Prints the health of the trace as warnings, for a command whose output has no place for it. */
int cli_input_warn(struct cli_input *input);

/* Closes the session, if there is one, and frees the options. */
void cli_input_close(struct cli_input *input);

/* Fails if @path is one of the further files. */
int cli_input_check_output(const struct cli_input *input, const char *path);

#endif
