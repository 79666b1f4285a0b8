// SPDX-License-Identifier: GPL-2.0-only
/* Raises a kernel warning when it is loaded. */
#include <linux/module.h>

static int __init warning_init(void)
{
	WARN(true, "this warning was asked for\n");
	return 0;
}
module_init(warning_init);

MODULE_DESCRIPTION("A kernel warning, for the tests of tools/vm");
MODULE_LICENSE("GPL");
