/* Watches for an exit that is a crash. Its reason alone cannot tell, since a kill is also how a
 * supervisor stops a child. So an exit with a bad reason is held back, with all entries after it,
 * until the analysis has judged it by what came before and after.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/record/window.h"

typedef struct CrashWatch CrashWatch;

CrashWatch *crash_watch_new(void);
void crash_watch_free(CrashWatch *watch);

/* Must be given every entry. True if the watch has taken it over, to release it later. */
bool crash_watch_hold(CrashWatch *watch, Entry *entry);

/* Judges the exits that have been held for long enough, or all of them if `is_last`. The window has
 * what came before them. It moves the entries that need no longer wait to `released`, and returns
 * the first crash among those, or NULL. With a crash, all entries are released. */
const Entry *crash_watch_judge(CrashWatch *watch, const Window *window, bool is_last,
                               GQueue *released);

/* Says who crashed and why. The caller frees the text. */
char *crash_describe(const Entry *exit);
