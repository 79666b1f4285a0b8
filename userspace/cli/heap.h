/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings of malloc(), which a program may change and a library may not. */
#ifndef CLI_HEAP_H
#define CLI_HEAP_H

/* Sets it up for decoding a file. Call it before there are threads. It cannot fail. */
void heap_for_decoding(void);

#endif
