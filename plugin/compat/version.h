/* Hides the differences between Wireshark's release series (4.0, 4.2 and so on) that concern both
 * the dissector plugin and the file format plugin.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <ws_symbol_export.h>
#include <ws_version.h>
#include <wsutil/nstime.h>

#define WIRESHARK_SINCE(major, minor)                                                              \
    (WIRESHARK_VERSION_MAJOR * 100 + WIRESHARK_VERSION_MINOR >= (major)*100 + (minor))

/* The boolean type in Wireshark's callbacks, preferences and structures. It changed size in 4.4. */
#if WIRESHARK_SINCE(4, 4)
typedef bool ws_bool;
#else
typedef gboolean ws_bool;
#endif

static inline nstime_t compat_nstime(int64_t ns)
{
    return (nstime_t){ .secs = (time_t)(ns / 1000000000), .nsecs = (int)(ns % 1000000000) };
}

/* On Windows, Wireshark's own macro for this would import them. */
#ifdef _WIN32
#define COMPAT_EXPORT __declspec(dllexport)
#else
#define COMPAT_EXPORT WS_DLL_PUBLIC_DEF
#endif

/* Defines the symbols that Wireshark looks for in a plugin. It ends with the head of
 * plugin_register, so that function's body must follow it. */
#define COMPAT_PLUGIN(description)                                                                 \
    COMPAT_EXPORT const char plugin_version[] = ERLTRACE_VERSION;                                  \
    COMPAT_EXPORT const int plugin_want_major = WIRESHARK_VERSION_MAJOR;                           \
    COMPAT_EXPORT const int plugin_want_minor = WIRESHARK_VERSION_MINOR;                           \
    COMPAT_EXPORT uint32_t plugin_describe(void);                                                  \
    COMPAT_EXPORT void plugin_register(void);                                                      \
    uint32_t plugin_describe(void)                                                                 \
    {                                                                                              \
        return (description);                                                                      \
    }                                                                                              \
    void plugin_register(void)

#if WIRESHARK_SINCE(4, 4)
#include <wsutil/plugins.h>
#else
#define WS_PLUGIN_DESC_DISSECTOR 0
#define WS_PLUGIN_DESC_FILE_TYPE 0
#endif
