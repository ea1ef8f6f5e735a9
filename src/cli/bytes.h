/* A search that is fast on a record's few hundred bytes. memmem takes long to start,
 * and memchr stops too often: no byte of a pid is rare in a trace.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool bytes_contain(const uint8_t *bytes, size_t size, const void *needle, size_t length);
