/* SPDX-License-Identifier: GPL-2.0-only */
/* The kselftest harness, set up for a guest that is emulated on a busy machine. */
#ifndef SELFTESTS_HARNESS_H
#define SELFTESTS_HARNESS_H

#include <kselftest_harness.h>

#include "reader.h"

/* A test waits for what it needs to see, and fails by this limit if that never comes. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

#endif
