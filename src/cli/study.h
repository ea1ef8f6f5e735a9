/* Reads a command's input twice, as tshark -2 does: first into the analysis, and then frame by
 * frame with all that is known about each. Frames are numbered as Wireshark numbers them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"
#include "report/frame.h"
#include "syntax/print.h"

/* A reply that takes longer is slow, as in Wireshark. */
#define USUAL_SLOW_MS 100
#define NS_PER_MS 1000000

/* The number of the frame that command_next has just given. Wireshark also counts the network
 * packets of a capture. Several inputs are numbered as their merge would be, which has none. */
FrameNumber study_latest_frame(const Command *command);

/* Decodes the bytes of one frame, and gives them to analysis_add. */
void study_add_frame(Analysis *analysis, FrameNumber frame, const uint8_t *bytes, size_t size);

/* Takes the place of command_start. False if the command has failed. */
bool study_analyse(Command *command, Purpose purpose, Analysis *analysis);

typedef struct {
    bool (*wants)(void *data, FrameNumber frame); /* NULL for all frames */

    /* Both frames are valid only during the call. */
    void (*visit)(void *data, const ReportFrame *frame, const TraceFrame *raw);
    void *data;
} StudyVisitor;

/* The second reading. False if the command has failed. */
bool study_visit(Command *command, Analysis *analysis, StudyVisitor visitor);

/* After command_start, takes the place of both readings. It visits each frame with what is known by
 * then, as tshark does without -2, and so must want all. False if the command has failed. */
bool study_follow(Command *command, Analysis *analysis, StudyVisitor visitor);

/* Fails the command if no process was traced, as in an empty file. False if it has failed in any
 * way. */
bool study_has_events(Command *command, const Analysis *analysis);

/* Each of these reads the value of an option, which may be NULL, and fails the command if that is
 * wrong. Call them after study_analyse. */

/* For --syntax, which STUDY_SYNTAX_OPTION declares. */
#define STUDY_SYNTAX_HELP "erlang or elixir. The default is that of the trace"
#define STUDY_SYNTAX_OPTION(name)                                                                  \
    {                                                                                              \
        "syntax", 0, 0, G_OPTION_ARG_STRING, (name), STUDY_SYNTAX_HELP, "SYNTAX"                   \
    }
const EtfSyntax *study_syntax(Command *command, const Analysis *analysis, const char *name);

/* For --test, which STUDY_TEST_OPTION declares. It gives the name back, and some test must have
 * that in its own. */
const char *study_test(Command *command, const Analysis *analysis, const char *name);

/* GLib leaves the bytes of a file name alone, whatever the locale is. */
#define STUDY_TEST_OPTION(name)                                                                    \
    {                                                                                              \
        "test", 0, 0, G_OPTION_ARG_FILENAME, (name),                                               \
            "Only the tests that have this in their names", "NAME"                                 \
    }

/* For an option that gives a frame, which may start with #. Without a number, NO_FRAME. */
FrameNumber study_frame(Command *command, const Analysis *analysis, const char *option,
                        const char *number);
