/* The record {notice, Text}, in which a capture or a cut tells its reader what happened to it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>

/* The whole record, with its header. The caller frees it. */
GByteArray *live_notice_record(const char *text);
