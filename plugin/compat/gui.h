/* Declares the plugin_if_ functions, by which a plugin asks and tells Wireshark's main window.
 * After 4.6 they are in a library of their own, and find.cmake finds that and its headers.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

#if WIRESHARK_SINCE(4, 7)
#include <plugin_if.h>
#else
#include <epan/plugin_if.h>
#endif

static inline void *compat_file_itself(capture_file *file, void *data _U_)
{
    return file;
}

/* NULL without a GUI. */
static inline const capture_file *compat_open_file(void)
{
    return plugin_if_get_capture_file(compat_file_itself, NULL);
}
