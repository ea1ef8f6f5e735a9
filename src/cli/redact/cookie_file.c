/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/redact/cookie_file.h"

#include "event/source.h"

/* One word, after the byte order mark that some editors write. A quote, or an = that is no padding
 * at the end, shows a line that was copied from a script. */
#define ONLY_A_COOKIE "\\A(?:\\xEF\\xBB\\xBF)?\\s*((?![\"'])[!-<>-~]{1,255}=*)\\s*\\z"

char *read_cookie_file(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize size;
    /* The name of a file that is not there may be the cookie itself. */
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, TRACE_ERROR, 0, "--cookie-file takes the path of a file that exists");
        return NULL;
    }
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    g_autoptr(GRegex) pattern = g_regex_new(ONLY_A_COOKIE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match_full(pattern, text, (gssize)size, 0, 0, &match, NULL))
        return g_match_info_fetch(match, 1);
    g_set_error(error, TRACE_ERROR, 0,
                "%s does not hold a cookie: one word of up to 255 ASCII characters, without "
                "quotes, -setcookie or NAME=, and not in UTF-16",
                path);
    return NULL;
}
