/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "wiretap/refusal.h"

#include "input/foreign.h"
#include "wiretap/stream.h"

wtap_open_return_val refusal_open(wtap *wth, int *err, char **err_info)
{
    /* Looking so far ahead would hold up a live capture of another format. */
    if (compat_is_pipe(wth))
        return WTAP_OPEN_NOT_MINE;
    Stream stream = { wth, .sparing = true };
    TraceWindow window = { .read = stream_read, .stream = &stream };
    const char *advice = trace_foreign_format(&window);
    trace_window_clear(&window);
    if (!advice)
        return WTAP_OPEN_NOT_MINE;
    *err = WTAP_ERR_UNSUPPORTED;
    *err_info = g_strconcat("erltrace: ", advice, NULL);
    return WTAP_OPEN_ERROR;
}
