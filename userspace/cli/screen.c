// SPDX-License-Identifier: GPL-2.0-only
#include <curses.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <tracedec/text.h>
#include <unistd.h>

#include "cli/message.h"
#include "cli/screen.h"

#define TABLE_ROWS 200
#define ESCAPE 27
#define ESCAPE_DELAY_MS 50
#define TEXT_SIZE sizeof(struct tracedec_error)

enum {
	STATUS_LINE,
	MESSAGE_LINE,
	HEADING_LINE,
	FIRST_ROW,
};

struct screen {
	SCREEN *terminal;
	struct tracedec_session *session;
	struct tracedec_profile *profile;
	struct tracedec_view_opts opts;
	char *function; /* whose tree is open, or NULL */
	bool callees;
	bool paused;

	char *report; /* a heading, and then @nr_rows lines */
	int nr_rows;
	int cursor;
	int scroll;
	int table_cursor; /* where to return to from a tree */

	pthread_mutex_t lock; /* of @message */
	char message[TEXT_SIZE];
};

struct screen *screen_open(const struct tracedec_view_opts *opts)
{
	struct screen *screen;
	SCREEN *terminal;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		cli_note("top needs a terminal; for a pipe or a file, use --json");
		return NULL;
	}
	setlocale(LC_CTYPE, "");
	/* readline exports LINES and COLUMNS, to which ncurses would stick through every resize. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	screen = calloc(1, sizeof(*screen));
	terminal = screen ? newterm(NULL, stdout, stdin) : NULL;
	if (!terminal) {
		cli_note("cannot drive this terminal; set TERM to its type, or use --json");
		free(screen);
		return NULL;
	}
	*screen = (struct screen){ .terminal = terminal,
				   .opts = *opts,
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	return screen;
}

void screen_leave(struct screen *screen)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen->terminal);
	tracedec_profile_free(screen->profile);
	free(screen->report);
	free(screen->function);
}

/* endwin() is not async-signal-safe, but the signal handlers of ncurses call it too. */
void screen_abandon(void)
{
	if (stdscr && !isendwin())
		endwin();
}

void screen_free(struct screen *screen)
{
	free(screen);
}

void screen_show_message(struct screen *screen, const char *format, ...)
{
	va_list args;

	pthread_mutex_lock(&screen->lock);
	va_start(args, format);
	vsnprintf(screen->message, sizeof(screen->message), format, args);
	va_end(args);
	pthread_mutex_unlock(&screen->lock);
}

static void write_report(struct screen *screen, FILE *out)
{
	struct tracedec_view_opts opts = screen->opts;
	struct tracedec_error err;
	int ret;

	opts.flags |= TRACEDEC_VIEW_NO_SUMMARY;
	opts.width = max(COLS, 1);
	opts.limit = screen->function ? 0 : TABLE_ROWS;
	*(screen->callees ? &opts.callees : &opts.callers) = screen->function;
	ret = tracedec_report(screen->session, screen->profile, &opts, out, &err);
	if (ret)
		fprintf(out, "%s\n",
			ret == -ESRCH ? "The function has left the window." : err.message);
}

static void make_report(struct screen *screen)
{
	size_t size;
	FILE *out;

	free(screen->report);
	screen->report = NULL;
	screen->nr_rows = 0;
	out = screen->profile ? open_memstream(&screen->report, &size) : NULL;
	if (!out)
		return;
	write_report(screen, out);
	if (fclose(out) || !screen->report)
		return;
	for (const char *end = strchr(screen->report, '\n'); end && end[1];
	     end = strchr(end + 1, '\n'))
		screen->nr_rows++;
}

/* Shows @text up to its first newline, or as much as fits. */
static void put_line(int line, attr_t style, const char *text)
{
	attrset(style);
	mvhline(line, 0, ' ' | style, COLS);
	/* What wraps is overwritten by the next line. */
	mvaddnstr(line, 0, text, (int)strcspn(text, "\n"));
	attrset(A_NORMAL);
}

static void draw_status(const struct screen *screen, const struct tracedec_status *status)
{
	const struct tracedec_profile *profile = screen->profile;
	const u64 *verdicts = profile->verdicts;
	double seconds = (double)(profile->end_ns - profile->start_ns) / NSEC_PER_SEC;
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text),
		 "%s%.0f Hz, %" PRIu64 " lost; %" PRIu64 " complete, %" PRIu64
		 " recovered, %" PRIu64 " truncated, %" PRIu64 " broken; %.1f s of %s, %s",
		 screen->paused ? "PAUSED | " : "",
		 seconds > 0 ? (double)profile->samples / seconds : 0, status->lost,
		 verdicts[TRACEDEC_COMPLETE], verdicts[TRACEDEC_RECOVERED],
		 verdicts[TRACEDEC_TRUNCATED], verdicts[TRACEDEC_BROKEN], seconds,
		 profile->counter ? profile->counter->name : "no samples", status->backend);
	put_line(STATUS_LINE, A_REVERSE, text);
}

/* Shows every health code and the last one's message, unless a newer message is pending. */
static void draw_health(struct screen *screen, const struct tracedec_status *status)
{
	const char *detail =
		status->nr_health ? status->health[status->nr_health - 1]->message : "no warnings";
	char text[2 * TEXT_SIZE] = "";
	size_t used = 0;

	if (screen->profile->expired_ns)
		detail = "the window is cut short by memory; raise --keep";
	for (size_t i = 0; i < status->nr_health && used < TEXT_SIZE / 2; i++)
		used += snprintf(text + used, sizeof(text) - used,
				 "%.32s: ", status->health[i]->code);
	pthread_mutex_lock(&screen->lock);
	snprintf(text + used, sizeof(text) - used, "%s",
		 *screen->message ? screen->message : detail);
	pthread_mutex_unlock(&screen->lock);
	tracedec_sanitize(text);
	put_line(MESSAGE_LINE, status->nr_health ? A_BOLD : A_NORMAL, text);
}

static int visible_rows(void)
{
	return max(LINES - FIRST_ROW - 1, 1);
}

static void draw_report(struct screen *screen)
{
	const char *text = screen->report ?: "";

	screen->cursor = max(min(screen->cursor, screen->nr_rows - 1), 0);
	screen->scroll =
		min(max(screen->scroll, screen->cursor - visible_rows() + 1), screen->cursor);
	put_line(HEADING_LINE, A_BOLD, text);
	for (int row = 0; row < min(screen->nr_rows, screen->scroll + visible_rows()); row++) {
		text = strchrnul(text, '\n') + 1;
		if (row >= screen->scroll)
			put_line(FIRST_ROW + row - screen->scroll,
				 row == screen->cursor ? A_REVERSE : A_NORMAL, text);
	}
}

static void draw_keys(const struct screen *screen)
{
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "%d/%d  %s  c/b:cpu/blocked  s:save  q:quit",
		 min(screen->cursor + 1, screen->nr_rows), screen->nr_rows,
		 screen->function ? "Esc:back  <:callers >:callees" :
				    "f/m/t:func/mod/thread  Enter:callers");
	put_line(LINES - 1, A_REVERSE, text);
}

static void draw(struct screen *screen)
{
	const struct tracedec_status *status;

	erase();
	if (screen->profile && !tracedec_status(screen->session, &status, NULL)) {
		draw_status(screen, status);
		draw_health(screen, status);
	}
	draw_report(screen);
	draw_keys(screen);
	refresh();
}

void screen_update(struct screen *screen, struct tracedec_session *session,
		   struct tracedec_profile *profile)
{
	if (screen->paused) {
		tracedec_profile_free(profile);
	} else {
		tracedec_profile_free(screen->profile);
		screen->session = session;
		screen->profile = profile;
		make_report(screen);
	}
	draw(screen);
}

static void close_tree(struct screen *screen)
{
	if (screen->function)
		screen->cursor = screen->table_cursor;
	free(screen->function);
	screen->function = NULL;
}

/* The lines of the report start with the rows of its table, in the same order. */
static void open_tree(struct screen *screen, bool callees)
{
	struct tracedec_table *table;

	screen->callees = callees;
	if (screen->function || !screen->profile)
		return;
	if (screen->opts.by != TRACEDEC_BY_FUNCTION) {
		screen_show_message(screen, "only a function has callers; press f");
		return;
	}
	if (tracedec_table(screen->profile, &screen->opts, &table, NULL))
		return;
	if ((size_t)screen->cursor < min(table->nr_rows, (size_t)TABLE_ROWS)) {
		screen->function = strdup(table->rows[screen->cursor]->name);
		screen->table_cursor = screen->cursor;
		screen->cursor = 0;
	}
	tracedec_table_free(table);
}

static void show_table(struct screen *screen, enum tracedec_by by)
{
	close_tree(screen);
	screen->opts.by = by;
	screen->cursor = 0;
}

static bool move_cursor(struct screen *screen, int key)
{
	if (key == KEY_UP || key == 'k')
		screen->cursor--;
	else if (key == KEY_DOWN || key == 'j')
		screen->cursor++;
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		screen->cursor += key == KEY_NPAGE ? visible_rows() : -visible_rows();
	else if (key == KEY_HOME || key == KEY_END)
		screen->cursor = key == KEY_END ? screen->nr_rows : 0;
	else
		return false;
	return true;
}

static bool is_one_of(int key, const char *letters)
{
	return key > 0 && key < KEY_MIN && strchr(letters, key);
}

static void change_view(struct screen *screen, int key)
{
	static const char tables[] = "fmtPg", times[] = "cbw"; /* in the order of their enums */

	if (is_one_of(key, tables))
		show_table(screen, strchr(tables, key) - tables);
	else if (is_one_of(key, times))
		screen->opts.time = strchr(times, key) - times;
	else if (key == '\n' || key == KEY_ENTER || key == '<' || key == '>')
		open_tree(screen, key == '>');
	else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE)
		close_tree(screen);
	else if (key == 'o')
		screen->opts.flags ^= TRACEDEC_VIEW_SORT_TOTAL;
	else if (key == 'p' || key == ' ')
		screen->paused = !screen->paused;
	make_report(screen);
}

enum screen_request screen_read_keys(struct screen *screen)
{
	for (int key; (key = getch()) != ERR;) {
		if (key != KEY_RESIZE)
			screen_show_message(screen, "%s", "");
		if (key == 'q' || key == 's')
			return key == 'q' ? SCREEN_QUIT : SCREEN_SAVE;
		if (!move_cursor(screen, key))
			change_view(screen, key);
		draw(screen);
	}
	return SCREEN_CONTINUE;
}
