/* SPDX-License-Identifier: GPL-2.0-only */
/* Names in a trace are untrusted: pass them through here on their way to a terminal. */
#ifndef TRACEDEC_TEXT_H
#define TRACEDEC_TEXT_H

#ifdef __cplusplus
extern "C" {
#endif

/**
 * tracedec_sanitize() - make a string safe to print
 * @text: the string; control characters and bytes that are not UTF-8 are overwritten with '?'
 */
void tracedec_sanitize(char *text);

/**
 * tracedec_tame() - the old name of tracedec_sanitize()
 * @text: the string
 */
void tracedec_tame(char *text);

#ifdef __cplusplus
}
#endif

#endif
