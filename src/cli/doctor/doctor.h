/* What the checks of erltrace doctor share:
 *   doctor.c     runs them in turn, and prints what they find
 *   wireshark.c  asks tshark what it is, where it looks and what it has loaded
 *   sample.c     has it read a trace
 *   capture.c    looks for what recording and live capture need
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"

typedef struct {
    char *tshark;    /* NULL until it has been found */
    GString *report; /* what a bug report needs */
    unsigned faults;
} Doctor;

void doctor_ok(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Always returns false, so that a check can return its result. */
bool doctor_fault(Doctor *doctor, const char *cure, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* What a program printed, as valid UTF-8 with \n for line ends. Neither is NULL. */
typedef struct {
    char *output, *errors;
    bool succeeded;
} Printed;

void printed_clear(Printed *printed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Printed, printed_clear)

/* Runs a program. `words` are its path and its arguments, and end with NULL. */
Printed doctor_ask(const char *const *words);

/* The same with a temporary file, whose path stands where an argument is DOCTOR_FILE. */
Printed doctor_ask_about(const void *content, size_t size, const char *const *words);
#define DOCTOR_FILE "{}"

/* Whether both plugins are loaded. `has_extcap` says whether Wireshark has found that too. */
bool doctor_check_wireshark(Doctor *doctor, bool *has_extcap);

void doctor_check_sample(Doctor *doctor);
void doctor_check_erlang(Doctor *doctor);
void doctor_check_tracers(Doctor *doctor);
void doctor_check_capture(Doctor *doctor, bool has_extcap);
