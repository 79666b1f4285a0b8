// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/progress.h"

#define FIRST_NS NSEC_PER_SEC
#define EVERY_NS (200 * NSEC_PER_MSEC)

void progress_init(struct progress *progress, void (*show)(const char *message, void *arg),
		   void *arg)
{
	*progress =
		(struct progress){ show, arg, PTHREAD_MUTEX_INITIALIZER, clock_now() + FIRST_NS };
}

void progress_update(struct progress *progress, const char *format, ...)
{
	char message[128];
	va_list args;

	if (!progress)
		return;
	pthread_mutex_lock(&progress->lock);
	if (progress->show && clock_now() >= progress->due) {
		va_start(args, format);
		vsnprintf(message, sizeof(message), format, args);
		va_end(args);
		progress->show(message, progress->arg);
		progress->due = clock_now() + EVERY_NS;
	}
	pthread_mutex_unlock(&progress->lock);
}

void progress_end(struct progress *progress)
{
	pthread_mutex_lock(&progress->lock);
	if (progress->show)
		progress->show(NULL, progress->arg);
	progress->show = NULL;
	pthread_mutex_unlock(&progress->lock);
}
