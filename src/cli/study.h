/* Reads a command's input twice, as tshark -2 does: first into the analysis, and then frame by
 * frame with all that is known about each. SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"
#include "report/frame.h"
#include "syntax/print.h"

/* The frame is valid only during the call. */
typedef void StudyVisit(void *data, const ReportFrame *frame);

/* Takes the place of command_start and command_next. False if the command has failed. */
bool study_input(Command *command, Analysis *analysis, StudyVisit *visit, void *data);

/* The syntax that --syntax names. NULL, with the command failed, for an unknown one. */
const EtfSyntax *study_syntax(Command *command, const char *name);
