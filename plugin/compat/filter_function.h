/* Adds a function to Wireshark's display filters. A plugin can do so from 4.4 on.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

/* A test that is written name(protocol, "text"). */
typedef struct {
    const char *name;
    const char *protocol; /* the one that it takes, which must start at offset 0 of its tvb */

    /* Returns NULL if the text is valid, or else the reason, which the caller frees. */
    char *(*check)(const char *text);

    /* Is given the protocol's bytes in a frame, of which there is at least one. */
    bool (*test)(const uint8_t *bytes, size_t size, const char *text);
} CompatFilterFunction;

/* Call it once, from plugin_register. It keeps the pointer. Before 4.4 it does nothing. */
void compat_register_filter_function(const CompatFilterFunction *function);
