// SPDX-License-Identifier: GPL-2.0-only
/* tracedec top: a live session, and once a second a profile of its newest part. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio_ext.h>
#include <string.h>
#include <time.h>
#include <tracedec/live.h>
#include <unistd.h>

#include "cli/capture.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/weight_options.h"
#include "cli/output.h"
#include "cli/screen.h"

#define TICK_MS 1000
#define FIRST_FRAME_MS 250
#define DEFAULT_WINDOW_NS (5 * NSEC_PER_SEC)
#define MIN_WINDOW_NS (100 * NSEC_PER_MSEC)
#define RETENTION_SLACK_NS (250 * NSEC_PER_MSEC) /* time moves on while a profile is taken */
#define LATENCY_NS (200 * NSEC_PER_MSEC)
#define DEFAULT_KEEP (64 * MIB)
#define NR_STANDARD_FDS 3

enum {
	OPT_WINDOW = OPT_COMMAND,
	OPT_BY,
	OPT_JSON,
};

static const char usage[] =
	"usage: tracedec top [OPTION...] [-a | -p PID,... | -G CGROUP] [-- COMMAND...]\n\n"
	"Shows the hottest functions as they run; with no target, those of every process.\n"
	"      --window TIME      how far back to look (default: 5s)\n"
	"      --keep SIZE        the most memory that the window may take (default: 64M)\n" BY_HELP
		FRAMES_HELP WEIGHT_HELP
	"      --json             write a report in JSON each second, one to a line\n"
	"  -o, --output FILE      where the s key saves (default: top-1.tdc, top-2.tdc, ...)\n"
	"\nKeys:\n"
	"  f m t P g              by function, module, thread, process, cgroup\n"
	"  c b w                  CPU, blocked, wall time\n"
	"  Enter or <, >, Esc     a function's callers, its callees, and back\n"
	"  o p s q                order by self or total, pause, save the window, quit\n" CAPTURE_HELP;

static const struct option options[] = {
	{ "window", required_argument, NULL, OPT_WINDOW },
	{ "frames", required_argument, NULL, OPT_FRAMES },
	{ "by", required_argument, NULL, OPT_BY },
	{ "json", no_argument, NULL, OPT_JSON },
	{ "output", required_argument, NULL, 'o' },
	{ "help", no_argument, NULL, 'h' },
	WEIGHT_OPTIONS,
	CAPTURE_OPTIONS,
	{},
};

struct top {
	struct cli_capture capture;
	struct cli_weights weights;
	u64 window_ns;
	const char *save_path;
	struct tracedec_session *session;
	struct screen *screen; /* NULL with --json */
	u64 frames; /* enum tracedec_frames */
	bool quit; /* by the user, as opposed to the end of the capture */
};

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
	interrupted = true;
}

static int take_option(void *arg, int opt)
{
	struct top *top = arg;

	switch (opt) {
	case OPT_WINDOW:
		if (cli_parse_duration("--window", optarg, &top->window_ns))
			return EXIT_UNUSABLE;
		if (top->window_ns < MIN_WINDOW_NS)
			return cli_error("--window %s is too short to work; the minimum is 100ms",
					 optarg);
		return 0;
	case OPT_BY:
		return cli_parse_by(optarg, &top->weights.opts.by);
	case OPT_FRAMES:
		return cli_parse_frames(optarg, &top->frames);
	case OPT_JSON:
		top->weights.opts.flags |= TRACEDEC_VIEW_JSON;
		return 0;
	case 'o':
		top->save_path = optarg;
		return strcmp(optarg, "-") ?
			       0 :
			       cli_error("top cannot save to its own screen; give -o a file");
	case OPT_TIME:
	case OPT_WEIGHT:
	case OPT_WAKERS:
		return cli_weights_option(&top->weights, opt);
	default:
		return cli_capture_option(&top->capture, opt);
	}
}

static void notify(const char *code, const char *message, void *screen)
{
	if (screen)
		screen_show_message(screen, "%s", message);
	else
		cli_note("%s", message);
}

/*
 * A command inherits our standard streams, so point them elsewhere while it starts: away from the
 * screen, or out of the JSON. Sets @saved to copies of those that were moved, or -1.
 */
static void divert_streams(const struct top *top, int *saved)
{
	int to = top->screen ? open("/dev/null", O_RDWR | O_CLOEXEC) : STDERR_FILENO;

	for (int fd = 0; fd < NR_STANDARD_FDS; fd++) {
		bool ours = top->screen ? isatty(fd) : fd == STDOUT_FILENO;

		saved[fd] = ours && to >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, NR_STANDARD_FDS) : -1;
		if (saved[fd] >= 0)
			dup2(to, fd);
	}
	if (to > STDERR_FILENO)
		close(to);
}

static int start(struct top *top, struct tracedec_error *err)
{
	struct tracedec_record_opts *record = &top->capture.opts;
	bool spans = top->screen || top->weights.opts.time != TRACEDEC_TIME_CPU;
	const struct tracedec_open_opts decode = {
		.size = sizeof(decode),
		.flags = (spans ? TRACEDEC_OPEN_SPANS : 0) |
			 cli_open_flags_for(top->weights.opts.by) |
			 cli_open_flags_for_weight(top->weights.opts.weight),
		.frames = top->frames
	};
	const struct tracedec_live_opts retain = {
		.size = sizeof(retain),
		.flags = top->screen ? TRACEDEC_LIVE_SAVE : 0,
		.retain_ns = top->window_ns + RETENTION_SLACK_NS,
		.retain_bytes = record->keep ?: DEFAULT_KEEP,
		.latency_ns = min(top->window_ns / 4, LATENCY_NS),
	};
	int saved[NR_STANDARD_FDS], ret;

	if (!record->command && !record->nr_pids && !record->cgroup)
		record->flags |= TRACEDEC_RECORD_SYSTEM;
	record->notify = notify;
	record->notify_arg = top->screen;
	divert_streams(top, saved);
	ret = tracedec_live_open(record, &decode, &retain, &top->session, err);
	for (int fd = 0; fd < NR_STANDARD_FDS; fd++) {
		if (saved[fd] >= 0) {
			dup2(saved[fd], fd);
			close(saved[fd]);
		}
	}
	return ret;
}

static int sum_window(struct top *top, struct tracedec_profile **profile,
		      struct tracedec_error *err)
{
	const struct tracedec_status *status;
	int ret = tracedec_status(top->session, &status, err);

	return ret   ?:
		       tracedec_profile(top->session,
					status->end_ns - min(status->end_ns, top->window_ns), 0,
					profile, err);
}

/* On the screen if there is one, or else as a report. */
static int show_window(struct top *top, struct tracedec_error *err)
{
	struct tracedec_profile *profile;
	int ret = sum_window(top, &profile, err);

	/* Decoding a backlog has moved the window on, which does not mean that memory is short. */
	if (!ret && profile->expired_ns && profile->end_ns - profile->start_ns >= top->window_ns) {
		tracedec_profile_free(profile);
		ret = sum_window(top, &profile, err);
	}
	if (ret)
		return ret;
	if (top->screen) {
		screen_update(top->screen, top->session, profile);
		return 0;
	}
	ret = tracedec_report(top->session, profile, &top->weights.opts, stdout, err);
	tracedec_profile_free(profile);
	return ret;
}

static void save_window(struct top *top)
{
	const char *path = top->save_path;
	struct tracedec_error err;
	char numbered[32];

	for (u32 number = 1; !path; number++) {
		snprintf(numbered, sizeof(numbered), "top-%u.tdc", number);
		if (access(numbered, F_OK))
			path = numbered;
	}
	if (tracedec_live_save(top->session, path, &err))
		screen_show_message(top->screen, "%s", err.message);
	else
		screen_show_message(top->screen, "saved the newest window as %s", path);
}

static s64 now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / (s64)NSEC_PER_MSEC;
}

/* Waits for data, a key or the time @due. It makes @due earlier if there is something to show. */
static void wait_for_work(struct top *top, s64 *due)
{
	struct pollfd fds[] = { { .fd = tracedec_live_fd(top->session), .events = POLLIN },
				{ .fd = top->screen ? STDIN_FILENO : -1, .events = POLLIN } };
	enum screen_request request;

	poll(fds, ARRAY_SIZE(fds), (int)max(*due - now_ms(), (s64)0));
	request = top->screen ? screen_read_keys(top->screen) : SCREEN_CONTINUE;
	if (request == SCREEN_SAVE) {
		save_window(top);
		*due = now_ms();
	}
	if (request == SCREEN_QUIT || interrupted || fds[1].revents & (POLLHUP | POLLERR)) {
		top->quit = true;
		tracedec_live_stop(top->session);
	}
}

/* Until the first records arrive, an empty report would give a wrong reason for being empty. */
static bool has_begun(struct top *top)
{
	const struct tracedec_status *status;

	return tracedec_status(top->session, &status, NULL) || status->end_ns;
}

static int follow(struct top *top, struct tracedec_error *err)
{
	s64 due = now_ms() + (top->screen ? FIRST_FRAME_MS : TICK_MS);
	int ret;

	while ((ret = tracedec_live_update(top->session, err)) > 0) {
		if (now_ms() >= due) {
			ret = has_begun(top) ? show_window(top, err) : 0;
			if (ret)
				break;
			/* After a stall, go on from now instead of catching up in a burst. */
			due = max(due + TICK_MS, now_ms() + TICK_MS / 2);
		}
		wait_for_work(top, &due);
	}
	return ret;
}

static int run_top(struct top *top)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	bool json = top->weights.opts.flags & TRACEDEC_VIEW_JSON;
	struct tracedec_error err;
	struct screen *screen;
	int ret;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (signal(SIGHUP, on_signal) == SIG_IGN)
		signal(SIGHUP, SIG_IGN);
	top->screen = screen = json ? NULL : screen_open(&top->weights.opts);
	if (!json && !top->screen)
		return EXIT_UNUSABLE;
	ret = start(top, &err);
	/*
	 * This comes after the command starts, which would inherit it. A closed pipe must end both.
	 */
	signal(SIGPIPE, SIG_IGN);
	ret = ret ?: follow(top, &err);
	screen_leave(screen);
	top->screen = NULL;
	top->weights.opts.width = cli_terminal_width();
	if (!ret && (json || !top->quit))
		ret = show_window(top, &err);
	tracedec_close(top->session);
	screen_free(screen);
	if (ret != -EPIPE)
		return ret ? cli_fail(&err) : 0;
	__fpurge(stdout);
	clearerr(stdout);
	return 0;
}

int cmd_top(int argc, char **argv)
{
	static const struct cli_syntax syntax = { usage, "+:ho:" CAPTURE_LETTERS, options,
						  take_option };
	struct top top = { .window_ns = DEFAULT_WINDOW_NS };
	int status = cli_read_options(&syntax, argc, argv, &top);

	cli_capture_operands(&top.capture, argc, argv);
	status = status ?: cli_weights_finish(&top.weights);
	status = status ?: run_top(&top);
	cli_capture_free(&top.capture);
	return status;
}
