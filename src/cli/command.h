/* The subcommands, and what they share.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/output.h"
#include "event/record.h"
#include "input/run.h"

/* As grep's. */
enum {
    STATUS_OK = 0,
    STATUS_NO_MATCH = 1,
    STATUS_TROUBLE = 2
};

typedef struct {
    const char *name, *summary;
    int argc;
    char **argv;
    GError *error; /* the first failure; it ends the command */
    char *output_path;
    TraceRun *run;
    GPtrArray *sources; /* until command_start merges them */
    TraceSource *source;
    Output output;
    uint64_t frames, bytes;
    int64_t progress_due;
    bool progress_shown;
} Command;

/* Each returns its exit status, which counts unless the command has an error. */
int run_info(Command *command);
int run_merge(Command *command);
int run_grep(Command *command);
int run_redact(Command *command);
int run_export(Command *command);

/* Sets the error, unless there is one. Always false. */
bool command_fail(Command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
void command_warn(Command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Parses the options and finds the inputs. */
bool command_parse(Command *command, const GOptionEntry *options);

typedef enum {
    ORDER_ANY,
    ORDER_IF_POSSIBLE, /* by time, or else input after input with a warning */
    ORDER_BY_TIME,     /* the caller has compared the clocks */
} Order;

/* Merges the inputs and opens the output. A binary output may not be a terminal. */
bool command_start(Command *command, Order order, bool binary);

/* False at the end of the inputs, and after any failure. */
bool command_next(Command *command, TraceFrame *frame);

/* Decodes a frame. If it is not a sound record, warns that it is left out and returns false.
 * Clear the record either way. */
bool command_decode(Command *command, const TraceFrame *frame, TraceRecord *record);

static inline void command_write(Command *command, const void *bytes, size_t size)
{
    output_write(&command->output, bytes, size);
}

void command_print(Command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes UTF-8 as a JSON string, with its quotes. */
void command_print_json(Command *command, const char *text);

/* Keeps the output if all went well, reports any error, and frees everything. */
int command_finish(Command *command, int status);
