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

/* Where a flag comes from, by rising trust. A stranger's flags must not make us load code. */
typedef enum {
    FROM_STRANGER,
    FROM_NODE,
    FROM_USER,
} Origin;

/* What a flag is about. Where the user has settled a topic, the node's flags on it are left out. */
typedef enum {
    TOPIC_NONE,
    TOPIC_PROTOCOL,
    TOPIC_PORT,
    TOPIC_TLS,
} Topic;

/* The flags that are passed on. A row with a parameter is for that pair of words after -kernel. */
/* clang-format off */
static const struct Passed {
    const char *flag;
    Origin least;
    Topic topic;
    const char *option;  /* those of ours that set it too. It may then have only one value */
    const char *parameter;
    const char *same_as; /* the flag that does the same on every release of OTP */
} passed[] = {
    { "-proto_dist",       FROM_STRANGER, TOPIC_PROTOCOL, .option = "--ipv6 or --tls-options" },
    { "-inet_epmd",        FROM_NODE,     .topic = TOPIC_PROTOCOL },
    { "-erl_epmd_port",    FROM_STRANGER, TOPIC_PORT, .option = "--dist-port" },
    { "-epmd_module",      FROM_NODE,     .topic = TOPIC_PORT },
    { "-ssl_dist_optfile", FROM_NODE,     TOPIC_TLS, .option = "--tls-options" },
    { "-ssl_dist_opt",     FROM_NODE,     .topic = TOPIC_TLS },
    { "-kernel", FROM_STRANGER, .parameter = "erl_epmd_node_listen_port", "-erl_epmd_port" },
    { "-kernel", FROM_NODE,     .parameter = "epmd_module", "-epmd_module" },
    { "-kernel", FROM_USER,     .parameter = "inet_backend" },
    { "-kernel", FROM_USER,     .parameter = "inet_default_connect_options" },
    { "-kernel", FROM_USER,     .parameter = "inet_dist_connect_options" },
    { "-kernel", FROM_USER,     .parameter = "inetrc" },
    { "-kernel", FROM_USER,     .parameter = "net_setuptime" },
    { "-kernel", FROM_USER,     .parameter = "net_ticktime" },
    { "-crypto",    .least = FROM_USER },
    { "-env",       .least = FROM_USER },
    { "-epmd_port", .least = FROM_USER },
    { "-no_epmd",   .least = FROM_USER },
    { "-pa",        .least = FROM_USER },
    { "-pz",        .least = FROM_USER },
    { "-ssl",       .least = FROM_USER },
    /* A VM may need these to start under an emulator, or within a container's limits. */
    { "+JMsingle",  .least = FROM_USER },
    { "+JPperf",    .least = FROM_USER },
    { "+Q",         .least = FROM_USER },
    { "+S",         .least = FROM_USER },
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

/* The options change the node's protocol, which may be NULL, only in what they name. */
static void add_protocol(ErlFlags *flags, const char *const *values, const char *nodes)
{
    bool ipv6 = *values[LIVE_IPV6] || (nodes && g_str_has_prefix(nodes, "inet6"));
    bool tls = *values[LIVE_TLS_OPTIONS] || (nodes && g_str_has_suffix(nodes, "_tls"));
    g_autofree char *protocol = g_strconcat(ipv6 ? "inet6" : "inet", tls ? "_tls" : "_tcp", NULL);
    erl_flags_add(flags, "-proto_dist", protocol);
}

static bool add_options(ErlFlags *flags, const char *const *values, const ReleaseNode *node,
                        GError **error)
{
    const char *port = values[LIVE_DIST_PORT];
    if (*port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, NULL, NULL)) {
        g_set_error(error, TRACE_ERROR, 0,
                    "the distribution port must be a number from 1 to 65535, not \"%s\"", port);
        return false;
    }
    if (*port)
        erl_flags_add(flags, "-erl_epmd_port", port);
    if (*values[LIVE_IPV6] || *values[LIVE_TLS_OPTIONS])
        add_protocol(flags, values, node ? erl_flags_value(node->flags, "-proto_dist") : NULL);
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

/* Whether any of the flags settles that topic. */
static bool settles(const ErlFlags *flags, Topic topic)
{
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++) {
        if (passed[i].topic == topic && erl_flags_value(flags, passed[i].flag))
            return true;
    }
    return false;
}

static bool add_node(ErlFlags *flags, const ReleaseNode *node, char **folder, GError **error)
{
    g_autoptr(ErlFlags) kept = passed_of(node->flags, node->is_trusted ? FROM_NODE : FROM_STRANGER);
    g_autoptr(ErlFlags) added = erl_flags_new();
    for (guint i = 0; i < kept->len; i++) {
        char **words = kept->pdata[i];
        const struct Passed *row = row_of(words[0], NULL);
        if (!words[1] || settles(flags, row->topic) ||
            (row->option && erl_flags_value(added, words[0])))
            continue;
        if (row->topic == TOPIC_TLS && !*folder)
            *folder = platform_process_path(&node->process, ".");
        if (g_str_equal(words[0], "-ssl_dist_optfile")) {
            g_autofree char *file = platform_process_path(&node->process, words[1]);
            const char *cure = ". Run erltrace as the node's user, or give --tls-options";
            if (!add_tls_file(added, file, cure, error))
                return false;
        } else {
            g_ptr_array_add(added, g_strdupv(words));
        }
    }
    g_ptr_array_extend_and_steal(flags, g_steal_pointer(&added));
    return true;
}

ErlFlags *helper_flags_new(const char *const *values, const ErlFlags *inherited,
                           const ReleaseNode *node, char **folder, GError **error)
{
    g_autoptr(ErlFlags) flags = erl_flags_new();
    bool is_sound = add_options(flags, values, node, error) &&
                    add_inherited(flags, inherited, error) &&
                    (!node || add_node(flags, node, folder, error));
    return is_sound ? g_steal_pointer(&flags) : NULL;
}

GStrv helper_flags_export(const ErlFlags *flags, GStrv environment)
{
    g_autoptr(GString) text = g_string_new(OWN_FLAGS);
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
    return g_environ_setenv(erl_flags_unset(environment), "ERL_FLAGS", text->str, true);
}
