/* What the files of a release tell of its node. No shell text is interpreted: whatever a script may
 * set stays unknown.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/options.h"
#include "live/release_node.h"

#include <string.h>

/* A pattern for the commands with which a script runs text that we do not see. */
#define RUNS_OTHER_TEXT "(?<![^\\s;&|(])(\\.|source|eval)\\s"

/* As for the scripts, an empty variable is not set. */
static const char *variable(const char *name, const char *fallback)
{
    const char *value = g_getenv(name);
    return value && *value ? value : fallback;
}

/* Whether Mix's env.sh has the pattern in a line that is no comment. */
static bool script_has(const LiveRelease *release, const char *pattern, bool if_unreadable)
{
    g_autofree char *path = g_build_filename(release->version, "env.sh", NULL), *text = NULL;
    g_autofree char *line = g_strdup_printf("^[ \\t]*+(?!#).*(%s)", pattern);
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return if_unreadable;
    return g_regex_match_simple(line, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool script_may_set(const LiveRelease *release, const char *names)
{
    g_autofree char *pattern = g_strconcat(names, "|" RUNS_OTHER_TEXT, NULL);
    return script_has(release, pattern, true);
}

const char *release_files_meant_name(const LiveRelease *release)
{
    bool is_overridden = script_has(release, "RELEASE_NODE=", false) &&
                         !script_has(release, "\\$\\{?RELEASE_NODE", true);
    return release->is_mix && !is_overridden ? variable("RELEASE_NODE", NULL) : NULL;
}

bool release_files_hold_cookie(const LiveRelease *release, const char *cookie)
{
    g_autofree char *pattern =
        g_strdup_printf("RELEASE_COOKIE=[\"']?\\Q%s\\E[\"']?(\\s|;|$)", cookie);
    return g_regex_match_simple("^[\\w+/=.-]+$", cookie, G_REGEX_RAW, 0) &&
           script_has(release, pattern, false);
}

/* That is the name of its file NAME.rel. */
static char *release_name(const LiveRelease *release)
{
    g_autoptr(GDir) folder = g_dir_open(release->version, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_str_has_suffix(name, ".rel"))
            return g_strndup(name, strlen(name) - strlen(".rel"));
    }
    return NULL;
}

static void read_mix(const LiveRelease *release, ReleaseNode *node)
{
    g_autofree char *usual_flags = g_build_filename(release->version, "remote.vm.args", NULL);
    erl_flags_add_file(node->flags, variable("RELEASE_REMOTE_VM_ARGS", usual_flags));

    g_autofree char *usual_name = release_name(release);
    const char *name = variable("RELEASE_NODE", variable("RELEASE_NAME", usual_name));
    const char *distribution = variable("RELEASE_DISTRIBUTION", "sname");
    const char *deciders =
        name && strchr(name, '@') ? "RELEASE_NODE" : "RELEASE_(NODE|NAME=|DISTRIBUTION)";
    if (!g_str_equal(distribution, "none") && !script_may_set(release, deciders))
        node->name = g_strdup(name);
    node->has_long_name = g_str_equal(distribution, "name");

    if (script_may_set(release, "RELEASE_COOKIE"))
        return;
    node->cookie = g_strdup(variable("RELEASE_COOKIE", NULL));
    if (!node->cookie)
        node->cookie_file = g_build_filename(release->root, "releases", "COOKIE", NULL);
}

/* The script fills in variables of the form ${NAME} as it starts a node. */
static char *unless_template(const char *value)
{
    return value && !strstr(value, "${") ? g_strdup(value) : NULL;
}

static void read_relx(const LiveRelease *release, ReleaseNode *node)
{
    g_autofree char *in_root = g_build_filename(release->root, "vm.args", NULL);
    g_autofree char *in_version = g_build_filename(release->version, "vm.args", NULL);
    const char *path =
        variable("VMARGS_PATH", g_file_test(in_root, G_FILE_TEST_EXISTS) ? in_root : in_version);
    /* The script writes the file from this one, but perhaps to another folder. */
    g_autofree char *source = g_strconcat(path, ".src", NULL);
    erl_flags_add_file(node->flags, g_file_test(path, G_FILE_TEST_EXISTS) ? path : source);
    const char *port = variable("ERL_DIST_PORT", NULL);
    if (port)
        erl_flags_add(node->flags, "-erl_epmd_port", port);

    const char *name = erl_flags_node(node->flags);
    const char *cookie = variable("RELX_COOKIE", erl_flags_cookie(node->flags));
    node->name = unless_template(name);
    node->has_long_name = erl_flags_value(node->flags, "-name") != NULL;
    node->may_be_stale = g_file_test(source, G_FILE_TEST_EXISTS);
    node->cookie = unless_template(cookie);
    if (!cookie)
        node->cookie_file = g_strdup(live_options[LIVE_COOKIE_FILE].fallback);
}

ReleaseNode *release_files_read(const LiveRelease *release)
{
    ReleaseNode *node = g_new(ReleaseNode, 1);
    *node = (ReleaseNode){ .flags = erl_flags_new(), .is_trusted = true };
    (release->is_mix ? read_mix : read_relx)(release, node);
    return node;
}
