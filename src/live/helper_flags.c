/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/helper_flags.h"

#include "event/source.h"
#include "live/options.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The helper's VM is a hidden node that listens on no port, and leaves standard input and output to
 * the helper. */
#define OWN_FLAGS                                                                                  \
    "-noinput +B +fnu -hidden -nocookie -dist_listen false -start_epmd false "                     \
    "-kernel logger_level none"

/* Where a flag comes from. Each is believed in all that those before it are. */
typedef enum {
    FROM_STRANGER,
    FROM_NODE,
    FROM_USER,
} Origin;

/* The flags that are passed on. A row with a parameter is for that pair of words after -kernel. */
/* clang-format off */
static const struct Passed {
    const char *flag, *parameter;
    Origin least;
    const char *option;  /* those of ours that set it too. It may then have only one value */
    const char *same_as; /* the flag that does the same on every release of OTP */
} passed[] = {
    { "-proto_dist",       NULL, FROM_STRANGER, "--ipv6 or --tls-options", NULL },
    { "-erl_epmd_port",    NULL, FROM_STRANGER, "--dist-port",             NULL },
    { "-ssl_dist_optfile", NULL, FROM_NODE,     "--tls-options",           NULL },
    { "-ssl_dist_opt",     NULL, FROM_NODE,     NULL, NULL },
    { "-epmd_module",      NULL, FROM_NODE,     NULL, NULL },
    { "-inet_epmd",        NULL, FROM_NODE,     NULL, NULL },
    { "-ssl",              NULL, FROM_NODE,     NULL, NULL },
    { "-crypto",           NULL, FROM_USER,     NULL, NULL },
    { "-epmd_port",        NULL, FROM_USER,     NULL, NULL },
    { "-no_epmd",          NULL, FROM_USER,     NULL, NULL },
    { "-env",              NULL, FROM_USER,     NULL, NULL },
    { "-pa",               NULL, FROM_USER,     NULL, NULL },
    { "-pz",               NULL, FROM_USER,     NULL, NULL },
    { "-kernel", "erl_epmd_node_listen_port",    FROM_STRANGER, NULL, "-erl_epmd_port" },
    { "-kernel", "epmd_module",                  FROM_NODE,     NULL, "-epmd_module" },
    { "-kernel", "inet_backend",                 FROM_USER,     NULL, NULL },
    { "-kernel", "inet_default_connect_options", FROM_USER,     NULL, NULL },
    { "-kernel", "inet_dist_connect_options",    FROM_USER,     NULL, NULL },
    { "-kernel", "inetrc",                       FROM_USER,     NULL, NULL },
    { "-kernel", "net_setuptime",                FROM_USER,     NULL, NULL },
    { "-kernel", "net_ticktime",                 FROM_USER,     NULL, NULL },
    /* No VM starts without these under an emulator, or within some containers' limits. */
    { "+JMsingle",         NULL, FROM_USER,     NULL, NULL },
    { "+JPperf",           NULL, FROM_USER,     NULL, NULL },
    { "+Q",                NULL, FROM_USER,     NULL, NULL },
    { "+S",                NULL, FROM_USER,     NULL, NULL },
};
/* clang-format on */

/* NULL if there is no such row. */
static const struct Passed *row_of(const char *flag, const char *parameter)
{
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++) {
        if (g_str_equal(passed[i].flag, flag) && g_strcmp0(passed[i].parameter, parameter) == 0)
            return &passed[i];
    }
    return NULL;
}

static ErlFlags *passed_of(const ErlFlags *flags, Origin origin)
{
    ErlFlags *kept = erl_flags_new();
    for (guint i = 0; i < flags->len; i++) {
        char **words = flags->pdata[i];
        const struct Passed *row = row_of(words[0], NULL);
        if (row && origin >= row->least)
            g_ptr_array_add(kept, g_strdupv(words));
        for (char **pair = words + 1; pair[0] && pair[1]; pair += 2) {
            row = row_of(words[0], pair[0]);
            if (row && origin >= row->least && row->same_as)
                erl_flags_add(kept, row->same_as, pair[1]);
            else if (row && origin >= row->least)
                g_ptr_array_add(kept, g_strdupv((char *[]){ words[0], pair[0], pair[1], NULL }));
        }
    }
    return kept;
}

/* No shell has expanded a name from a dialog. And the VM would take one that starts with - or + for
 * a flag. */
char *helper_flags_path(const char *path)
{
    if (g_str_has_prefix(path, "~/"))
        return g_build_filename(g_get_home_dir(), path + 2, NULL);
    g_autofree char *current = g_get_current_dir();
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(current, path, NULL);
}

static bool add_tls_file(ErlFlags *flags, const char *path, const char *cure, GError **error)
{
    if (access(path, R_OK) != 0) {
        g_set_error(error, TRACE_ERROR, 0, "cannot read the TLS options file %s: %s%s", path,
                    g_strerror(errno), cure);
        return false;
    }
    erl_flags_add(flags, "-ssl_dist_optfile", path);
    return true;
}

/* The options change the protocol `base`, which may be NULL, only in what they name. */
static char *protocol_of(const char *const *values, const char *base)
{
    bool ipv6 = *values[LIVE_IPV6] || (base && g_str_has_prefix(base, "inet6"));
    bool tls = *values[LIVE_TLS_OPTIONS] || (base && g_str_has_suffix(base, "_tls"));
    return g_strconcat(ipv6 ? "inet6" : "inet", tls ? "_tls" : "_tcp", NULL);
}

static bool sets_protocol(const char *const *values)
{
    return *values[LIVE_IPV6] || *values[LIVE_TLS_OPTIONS];
}

static bool add_options(ErlFlags *flags, const char *const *values, GError **error)
{
    const char *port = values[LIVE_DIST_PORT];
    if (*port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, NULL, NULL)) {
        g_set_error(error, TRACE_ERROR, 0,
                    "the distribution port must be a number from 1 to 65535, not \"%s\"", port);
        return false;
    }
    g_autofree char *protocol = protocol_of(values, NULL);
    if (sets_protocol(values))
        erl_flags_add(flags, "-proto_dist", protocol);
    if (*port)
        erl_flags_add(flags, "-erl_epmd_port", port);
    g_autofree char *file = helper_flags_path(values[LIVE_TLS_OPTIONS]);
    return !*values[LIVE_TLS_OPTIONS] || add_tls_file(flags, file, "", error);
}

/* OTP would pass over a flag that is given twice, without a word. */
static bool add_inherited(ErlFlags *flags, const ErlFlags *inherited, GError **error)
{
    g_autoptr(ErlFlags) kept = passed_of(inherited, FROM_USER);
    for (guint i = 0; i < kept->len; i++) {
        char **words = kept->pdata[i];
        const struct Passed *row = row_of(words[0], NULL);
        const char *earlier = row && row->option ? erl_flags_value(flags, words[0]) : NULL;
        if (!earlier) {
            g_ptr_array_add(flags, g_strdupv(words));
        } else if (g_strcmp0(earlier, words[1]) != 0) {
            g_set_error(
                error, TRACE_ERROR, 0,
                "ERL_FLAGS or its like sets %s, and so does %s or another variable; use one",
                words[0], row->option);
            return false;
        }
    }
    return true;
}

ErlFlags *helper_flags_new(const char *const *values, const ErlFlags *inherited, GError **error)
{
    g_autoptr(ErlFlags) flags = erl_flags_new();
    bool is_sound = add_options(flags, values, error) && add_inherited(flags, inherited, error);
    return is_sound ? g_steal_pointer(&flags) : NULL;
}

bool helper_flags_add_node(ErlFlags *flags, const char *const *values, const ReleaseNode *node,
                           char **folder, GError **error)
{
    g_autoptr(ErlFlags) kept = passed_of(node->flags, node->is_trusted ? FROM_NODE : FROM_STRANGER);
    bool has_tls = erl_flags_value(flags, "-ssl_dist_optfile") != NULL;
    if (sets_protocol(values)) {
        char **own = flags->pdata[0];
        g_free(own[1]);
        own[1] = protocol_of(values, erl_flags_value(kept, "-proto_dist"));
    }
    for (guint i = 0; i < kept->len; i++) {
        char **words = kept->pdata[i];
        bool is_tls = g_str_has_prefix(words[0], "-ssl");
        if (!words[1] || (is_tls ? has_tls : erl_flags_value(flags, words[0]) != NULL))
            continue;
        if (is_tls && !*folder)
            *folder = platform_process_path(&node->process, ".");
        if (!g_str_equal(words[0], "-ssl_dist_optfile")) {
            g_ptr_array_add(flags, g_strdupv(words));
        } else if (!erl_flags_value(flags, words[0])) {
            g_autofree char *file = platform_process_path(&node->process, words[1]);
            if (!add_tls_file(flags, file,
                              ". Run erltrace as the node's user, or give --tls-options", error))
                return false;
        }
    }
    return true;
}

GStrv helper_flags_export(const ErlFlags *flags, GStrv environment)
{
    g_autoptr(GString) text = g_string_new(OWN_FLAGS);
    environment = erl_flags_unset(environment);
    for (guint i = 0; i < flags->len; i++) {
        char **words = flags->pdata[i];
        if (g_str_equal(words[0], "-env")) {
            if (words[1] && words[2] && !strchr(words[1], '='))
                environment = g_environ_setenv(environment, words[1], words[2], true);
            continue;
        }
        for (; *words; words++) {
            g_autofree char *quoted = g_shell_quote(*words);
            g_string_append_printf(text, " %s", quoted);
        }
    }
    return g_environ_setenv(environment, "ERL_FLAGS", text->str, true);
}
