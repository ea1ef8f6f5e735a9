/* What is the same on every system, given the rest.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "platform/platform.h"

#include <errno.h>
#include <unistd.h>

FILE *platform_open_nameless_stream(GError **error)
{
    int descriptor = platform_open_nameless(error);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "w+b") : NULL;
    if (descriptor >= 0 && !stream) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot open a temporary file: %s",
                    g_strerror(errno));
        close(descriptor);
    }
    return stream;
}
