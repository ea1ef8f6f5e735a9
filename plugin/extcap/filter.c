/* Wireshark does not say whether the user typed a filter. But it makes its own from environment
 * variables, in get_conn_cfilter, and we inherit those. So we make the same text and compare.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/filter.h"

#include <glib.h>
#include <string.h>

/* The variable's words, or NULL unless it has `count` of them. An address loses its zone, as in
 * fe80::1%eth0, because filters have no syntax for that. */
static GStrv words_of(const char *variable, guint count)
{
    const char *value = g_getenv(variable);
    g_auto(GStrv) words = g_strsplit(value ? value : "", " ", (int)count);
    for (char **word = words; *word; word++)
        (*word)[strcspn(*word, "%")] = '\0';
    return g_strv_length(words) == count ? g_steal_pointer(&words) : NULL;
}

/* The host in a display's name, which is [tcp/]host:number[.screen]. NULL if it has none. */
static char *display_host(void)
{
    const char *display = g_getenv("DISPLAY"), *colon = display ? strrchr(display, ':') : NULL;
    if (!colon)
        return NULL;
    if (g_ascii_strncasecmp(display, "tcp/", 4) == 0)
        display += 4;
    return colon > display ? g_strndup(display, (gsize)(colon - display)) : NULL;
}

static char *preset_filter(void)
{
    g_auto(GStrv) connection = words_of("SSH_CONNECTION", 4);
    if (connection)
        return g_strdup_printf("not (tcp port %s and host %s and tcp port %s and host %s)",
                               connection[1], connection[0], connection[3], connection[2]);
    g_auto(GStrv) client = words_of("SSH_CLIENT", 3);
    if (client)
        return g_strdup_printf("not (tcp port %s and host %s and tcp port %s)", client[1],
                               client[0], client[2]);
    g_auto(GStrv) remote = words_of("REMOTEHOST", 1);
    g_autofree char *host = remote ? g_strdup(remote[0]) : display_host();
    return host ? g_strconcat("not host ", host, NULL) : NULL;
}

bool filter_passes_everything(const char *filter)
{
    g_autofree char *preset = preset_filter();
    return !*filter || g_strcmp0(filter, preset) == 0;
}
