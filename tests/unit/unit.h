/* What the unit tests share.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "fuzz/support.h"

#include <check.h>

/* A string literal as bytes and their number. */
#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

#define add_table_test(cases, test, table) tcase_add_loop_test(cases, test, 0, G_N_ELEMENTS(table))

void add_term_tests(TCase *cases);
void add_text_tests(TCase *cases);
void add_abridge_tests(TCase *cases);
void add_framer_tests(TCase *cases);
void add_analysis_tests(TCase *cases);
void add_tracking_tests(TCase *cases);
void add_scramble_tests(TCase *cases);
void add_bytes_tests(TCase *cases);
void add_telemetry_tests(TCase *cases);
