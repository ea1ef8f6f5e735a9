/* Redacts the numbers that can identify someone: long integers, floats and IP addresses. Each is
 * replaced in place, and equal ones stay equal and different ones different.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/redact/scramble.h"
#include "event/event.h"

/* Integers of up to so many digits stay. They are mostly counts, codes, ports and line numbers. */
#define MOST_KEPT_DIGITS 5

/* `copy` has the same bytes as the event's term. Times and our own measurements stay. */
void redact_numbers(const ScrambleKey *key, const TraceEvent *event, uint8_t *copy);

/* Replaces one integer or float however small it is, in the copy of its token. */
void redact_number(const ScrambleKey *key, const EtfToken *number, uint8_t *copy);
