/* The options by which erltrace grep and erltrace show choose frames. All must hold.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/study.h"
#include "event/coverage/cut.h"

typedef struct Conditions Conditions;

/* Takes the place of command_parse, and `options` are the subcommand's others. `syntax_help` is the
 * help of --syntax. NULL if the command has failed. */
Conditions *conditions_parse(Command *command, const GOptionEntry *options,
                             const char *syntax_help);
void conditions_free(Conditions *conditions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conditions, conditions_free)

/* What --syntax and --records have given, or NULL. */
const char *conditions_syntax(const Conditions *conditions);
const EtfRecords *conditions_records(const Conditions *conditions);

/* The values of --text, or else of --mentions, or NULL. */
char *const *conditions_sought(const Conditions *conditions);

/* Whether one of them is about time. */
bool conditions_are_timed(const Conditions *conditions);

/* The value of --changed, or NULL. */
const char *conditions_changed(const Conditions *conditions);

/* Whether one of them is about states, causes or tests. The last two need hindsight. */
bool conditions_need_analysis(const Conditions *conditions);
bool conditions_need_hindsight(const Conditions *conditions);

/* Call this in place of conditions_select to try each frame as soon as it is analysed. */
void conditions_follow(Conditions *conditions, const Analysis *analysis);

/* Gives those the whole trace's analysis, which must outlive them. False if the command has
 * failed. */
bool conditions_select(Conditions *conditions, const Analysis *analysis);

/* Whether the bytes of a frame show that it cannot match, so that it need not be decoded. */
bool conditions_rule_out(const Conditions *conditions, const TraceFrame *frame);

/* `record` is the one that command_decode has just given. */
bool conditions_are_met(Conditions *conditions, const TraceRecord *record);

/* What a reader of only the frames that match must be told. */
TraceCut conditions_cut(const Conditions *conditions);

/* Whether --around was given, and whether --tag was. */
bool conditions_have_centre(const Conditions *conditions);
bool conditions_have_tag(const Conditions *conditions);

/* Once all frames have been tried, says which identifiers have fitted several nodes, and where a
 * change could not have shown. */
void conditions_warn(const Conditions *conditions);
