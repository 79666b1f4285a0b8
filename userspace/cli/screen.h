/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The screen of top: a status line, a report of the newest profile that the user can move through,
 * and the keys that change what the report shows.
 */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include <tracedec/views.h>

#include "base/types.h"

struct screen;

enum screen_request {
	SCREEN_CONTINUE,
	SCREEN_SAVE,
	SCREEN_QUIT,
};

/* Takes over the terminal, or says why it cannot and returns NULL. */
struct screen *screen_open(const struct tracedec_view_opts *opts);

/* Gives back the terminal and the profile, before the session is closed. Takes NULL. */
void screen_leave(struct screen *screen);

/* Gives back the terminal, if it is taken, from the handler of a fatal signal. */
void screen_abandon(void);

/* Once no thread can call screen_show_message() any more. Takes NULL. */
void screen_free(struct screen *screen);

/* Takes over a profile, and shows it unless the user has paused. */
void screen_update(struct screen *screen, struct tracedec_session *session,
		   struct tracedec_profile *profile);

/* Handles the keys that are waiting, and a change of the terminal's size. */
enum screen_request screen_read_keys(struct screen *screen);

/* Shows a message until the next key. Any thread may call it. */
void screen_show_message(struct screen *screen, const char *format, ...) __printf(2, 3);

#endif
