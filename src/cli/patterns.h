/* The patterns that the options of grep and check give.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"

/* Returns an array of EtfPattern for `texts`, which are the values of `--option`. `syntax` and
 * `records_folder` are those of --syntax and --records. Each may be NULL. If one is wrong, this
 * fails the command. The caller frees the array either way. */
GPtrArray *patterns_parse(Command *command, const char *option, char **texts, const char *syntax,
                          const char *records_folder);

/* The longest of their clues; see etf_pattern_clue. */
EtfAtom patterns_clue(const GPtrArray *patterns);

bool patterns_all_occur(const GPtrArray *patterns, EtfTerm term);
bool patterns_any_occurs(const GPtrArray *patterns, EtfTerm term);
