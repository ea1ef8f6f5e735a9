/* Watches for an exit that is a crash, by the rules of event/exits/harmless.h.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/record/entry.h"

typedef struct CrashWatch CrashWatch;

CrashWatch *crash_watch_new(void);
void crash_watch_free(CrashWatch *watch);

/* Must see every entry. For a crash it returns who crashed and why, which the caller frees. */
char *crash_watch_see(CrashWatch *watch, const Entry *entry);
