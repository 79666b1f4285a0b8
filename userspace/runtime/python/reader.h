/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RUNTIME_PYTHON_READER_H
#define RUNTIME_PYTHON_READER_H

#include "runtime/reader.h"

extern const struct runtime_reader python_reader;

#endif
