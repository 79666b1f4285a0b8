// SPDX-License-Identifier: GPL-2.0-only
/* Calls through the stripped library of assembly.S, and back. */
#include "common.h"

void enter_assembly(void (*callback)(void));

FIXED void outer(void)
{
	enter_assembly(leaf);
}

int main(int argc, char **argv)
{
	while (has_time_left(argv)) {
		decoy(100);
		outer();
	}
	return 0;
}
