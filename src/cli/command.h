/* What the subcommands of erltrace share: options, inputs, output, progress and errors. A
 * subcommand calls command_parse and command_start, and then reads frames with command_next. main
 * calls command_finish once it has returned.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/output.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "event/record.h"
#include "input/run.h"

/* Exit statuses, with the same meanings as those of grep(1). */
enum {
    STATUS_OK = 0,
    STATUS_NO_MATCH = 1,
    STATUS_TROUBLE = 2
};

/* What the frames are read for. To analyse or rewrite them, each frame that is no sound record is
 * replaced by a record of its loss, with a warning. */
typedef enum {
    TO_COUNT,
    TO_SHOW, /* they are as Wireshark has them, and a person reads the output as it comes */
    TO_ANALYSE,
    TO_REWRITE, /* the output is a trace */
} Purpose;

typedef struct {
    const char *name;    /* of the subcommand */
    const char *summary; /* its line in --help */
    char **argv;         /* from the subcommand's name on; it ends with NULL */
    GError *error;       /* the first failure; it ends the command */
    char *output_path;   /* from -o; NULL for standard output */
    TraceRun *run;
    GPtrArray *sources;  /* the inputs as TraceSources, until command_start merges them */
    TraceSource *source; /* the merged inputs, from then on */
    bool is_by_time;     /* they are interleaved, and not taken one after another */
    bool is_noted;       /* what reading them has shown is among the run's notes */
    Output output;
    uint64_t frames; /* read so far */
    int64_t ns;      /* the last timestamp decoded, which a record without one inherits */
    Purpose purpose;
    Terminal terminal; /* of the output */
    ProgressLine progress;
} Command;

/* The subcommands. Each returns its exit status, which command_finish replaces with STATUS_TROUBLE
 * if the command has an error. */
int run_record(Command *command);
int run_info(Command *command);
int run_merge(Command *command);
int run_grep(Command *command);
int run_show(Command *command);
int run_redact(Command *command);
int run_export(Command *command);
int run_explain(Command *command);
int run_check(Command *command);
int run_roles(Command *command);
int run_doctor(Command *command);

/* Sets the command's error, unless it has one already. Always returns false, so that a caller can
 * return its result. */
bool command_fail(Command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
void command_warn(Command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A TraceLossListener, whose data is the Command. */
void command_warn_left_out(void *command, const TraceFrame *frame, const char *fault);

/* Parses the subcommand's own `options` and the common ones, and sets up `run` and `sources` from
 * the inputs. Like the functions below, it leaves the cause of a failure in `error`. */
bool command_parse(Command *command, const GOptionEntry *options);

typedef enum {
    ORDER_ANY,         /* the order does not matter, so one input follows another */
    ORDER_IF_POSSIBLE, /* by time, or else input after input with a warning */
    ORDER_BY_TIME,     /* by time; the caller has checked that the clocks agree */
} Order;

/* Opens the output and merges the inputs. Fails if the output is one of the inputs, or is a trace
 * and would go to a terminal. */
bool command_start(Command *command, Order order, Purpose purpose);

/* Starts again at the first frame, with no second warning about losses. The run must have been made
 * rereadable before the start. */
void command_rewind(Command *command);

/* Gives the next frame of the merged inputs. False at their end, and after any failure, including
 * one to write. */
bool command_next(Command *command, TraceFrame *frame);

/* Does as trace_frame_decode, and keeps the command's `ns`. */
char *command_decode(Command *command, TraceRecord *record, const TraceFrame *frame);

void command_write(Command *command, const void *bytes, size_t size);

void command_print(Command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes a line for people, as terminal_add_line makes it. */
void command_print_line(Command *command, Tone tone, const char *lead, const char *prose);

/* Writes UTF-8 as a JSON string, with its quotes. */
void command_print_json(Command *command, const char *text);

/* Keeps the output if all went well, reports any error, and frees everything. Returns the exit
 * status. */
int command_finish(Command *command, int status);
