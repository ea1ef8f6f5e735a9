/* Searches for a few bytes in a record, quickly. On a few hundred bytes memmem spends too long on
 * setting up, and memchr stops too often because no byte of a pid is rare in a trace.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether the `length` bytes of `needle` occur in `bytes`. An empty needle always does. */
bool bytes_contain(const uint8_t *bytes, size_t size, const void *needle, size_t length);
