/* The patterns that the options of grep, show and check give, and the records of --records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"
#include "syntax/records.h"

#define PATTERNS_RECORDS_OPTION(folder)                                                            \
    {                                                                                              \
        "records", 0, 0, G_OPTION_ARG_FILENAME, (folder),                                          \
            "The source folder whose .hrl and .erl files define records", "FOLDER"                 \
    }

/* Reads the folder of that option. NULL without one. The caller frees the records even if this has
 * failed the command. */
EtfRecords *patterns_load_records(Command *command, const char *folder);

/* Returns an array of EtfPattern for `texts`, which are the values of `--option`. `syntax` and
 * `records` are those of --syntax and --records. Each may be NULL. If one is wrong, this
 * fails the command. The caller frees the array either way. */
GPtrArray *patterns_parse(Command *command, const char *option, char **texts, const char *syntax,
                          const EtfRecords *records);

/* A few EtfAtoms that a term needs for all of them to occur in it. The longest comes first, as it
 * is likely to be the rarest. */
GArray *patterns_clues(const GPtrArray *patterns);

bool patterns_all_occur(const GPtrArray *patterns, EtfTerm term);
bool patterns_any_occurs(const GPtrArray *patterns, EtfTerm term);
