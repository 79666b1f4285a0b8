// SPDX-License-Identifier: GPL-2.0-only
/* Writing a number of milliseconds to the parameter "right" or "wrong" spins in spin.S that long. */
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/sched.h>

#define TURNS 200000

void spin_with_right_hint(unsigned long turns);
void spin_with_wrong_hint(unsigned long turns);

static int spin(const char *text, const struct kernel_param *param)
{
	unsigned long until;
	unsigned int ms;

	if (kstrtouint(text, 0, &ms))
		return -EINVAL;
	for (until = jiffies + msecs_to_jiffies(ms); time_before(jiffies, until); cond_resched()) {
		if (param->arg)
			spin_with_wrong_hint(TURNS);
		else
			spin_with_right_hint(TURNS);
	}
	return 0;
}

static const struct kernel_param_ops spin_ops = { .set = spin };

module_param_cb(right, &spin_ops, NULL, 0200);
module_param_cb(wrong, &spin_ops, THIS_MODULE, 0200);

MODULE_DESCRIPTION("A wrong unwind hint, for the tests of tracedec validate");
MODULE_LICENSE("GPL");
