/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/release_node.h"

#include "event/source.h"
#include "platform/platform.h"

#include <string.h>
#include <unistd.h>

#define COOKIE_FILE ".erlang.cookie"

void release_node_free(ReleaseNode *node)
{
    g_free(node->name);
    g_free(node->cookie);
    g_free(node->cookie_file);
    g_ptr_array_unref(node->flags);
    g_free(node);
}

/* The VMs of a release */

/* A release's remote shells, and the VMs behind its commands such as rpc, are not its node. */
static bool is_tool(const PlatformProcess *process, const char *boot)
{
    static const char *const signs[] = { "-remsh", "--remsh", "--rpc-eval" };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (g_strv_contains((const char *const *)process->words, signs[i]))
            return true;
    }
    g_autofree char *name = g_path_get_basename(boot);
    return g_strv_contains(live_release_clean_boots, name);
}

/* It must have booted from releases/VERSION, whichever runtime it uses. Only a VM has -progname,
 * and not the programs that start one. */
static bool is_node_of(const LiveRelease *release, const PlatformProcess *process,
                       const ErlFlags *flags)
{
    const char *boot = erl_flags_value(flags, "-boot");
    if (!boot || !erl_flags_value(flags, "-progname") || is_tool(process, boot))
        return false;
    g_autofree char *path = platform_process_path(process, boot);
    g_autofree char *version = g_path_get_dirname(path), *theirs = g_path_get_dirname(version);
    g_autofree char *ours = g_path_get_dirname(release->version);
    g_autofree char *their_identity = platform_identity(theirs);
    g_autofree char *our_identity = platform_identity(ours);
    return their_identity && g_strcmp0(their_identity, our_identity) == 0;
}

static GPtrArray *running_nodes(const LiveRelease *release)
{
    GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)release_node_free);
    g_autoptr(GPtrArray) processes = platform_processes();
    for (guint i = 0; i < processes->len; i++) {
        const PlatformProcess *process = processes->pdata[i];
        g_autoptr(ErlFlags) flags = erl_flags_new();
        erl_flags_add_words(flags, process->words);
        if (!is_node_of(release, process, flags))
            continue;
        ReleaseNode node = { .name = g_strdup(erl_flags_node(flags)),
                             .has_long_name = erl_flags_value(flags, "-name") != NULL,
                             .cookie = g_strdup(erl_flags_cookie(flags)),
                             .flags = g_ptr_array_ref(flags),
                             .process = { process->id, process->user, NULL },
                             .is_trusted = platform_process_is_trusted(process, release->root) };
        g_ptr_array_add(nodes, g_memdup2(&node, sizeof node));
    }
    return nodes;
}

/* Which of them */

/* A name without a host stands for one with any. */
static bool is_named(const ReleaseNode *node, const char *name)
{
    if (!node->name)
        return false;
    size_t size = strcspn(name, "@");
    if (name[size] && strchr(node->name, '@'))
        return g_str_equal(node->name, name);
    return size == strcspn(node->name, "@") && strncmp(node->name, name, size) == 0;
}

/* NULL unless exactly one has that name. */
static ReleaseNode *take_named(GPtrArray *nodes, const char *name)
{
    guint count = 0, found = 0;
    for (guint i = 0; name && i < nodes->len; i++) {
        if (is_named(nodes->pdata[i], name)) {
            found = i;
            count++;
        }
    }
    return count == 1 ? g_ptr_array_steal_index(nodes, found) : NULL;
}

static ReleaseNode *refuse_choice(const GPtrArray *nodes, const char *meant, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < nodes->len; i++) {
        const ReleaseNode *node = nodes->pdata[i];
        g_autofree char *name = g_strescape(node->name ? node->name : "one without a name", NULL);
        g_string_append_printf(names, "%s%s (process %lu)", i ? ", " : "", name, node->process.id);
    }
    g_set_error(error, TRACE_ERROR, 0,
                "cannot tell which node is meant: the release runs as %s%s. Give the name too",
                names->str, meant ? ", and RELEASE_NODE names another" : "");
    return NULL;
}

/* A node that is asked for may be one that we do not see. It will connect as the others of its
 * release do, so one of those stands in for it. */
static ReleaseNode *choose_asked(GPtrArray *nodes, const ReleaseNode *told, const char *asked)
{
    ReleaseNode *named = take_named(nodes, asked);
    ReleaseNode *node = named ? named : g_ptr_array_steal_index(nodes, 0);
    node->is_wanted = named != NULL;
    if (!named || strchr(asked, '@')) {
        g_free(node->name);
        node->name = g_strdup(asked);
        node->has_long_name = told->has_long_name;
    }
    return node;
}

static ReleaseNode *choose(const LiveRelease *release, GPtrArray *nodes, const ReleaseNode *told,
                           const char *given, GError **error)
{
    const char *meant = release_files_meant_name(release);
    if (*given || (meant && told->name))
        return choose_asked(nodes, told, *given ? given : meant);
    ReleaseNode *node = take_named(nodes, meant || told->may_be_stale ? meant : told->name);
    if (!node && (meant || nodes->len > 1))
        return refuse_choice(nodes, meant, error);
    if (!node)
        node = g_ptr_array_steal_index(nodes, 0);
    node->is_wanted = true;
    return node;
}

/* Its cookie */

/* NULL unless we have a cookie file of our own. */
static char *own_cookie_file(void)
{
    const char *home = g_getenv("HOME");
    g_autofree char *path = home ? g_build_filename(home, COOKIE_FILE, NULL) : NULL;
    return path && access(path, R_OK) == 0 ? g_steal_pointer(&path) : NULL;
}

/* A VM without -setcookie has read the first of these two files that exists. If we can read
 * neither, our own may hold the same cookie. Failing that, the helper says what is wrong with the
 * first. */
static char *cookie_file_of(const ReleaseNode *node)
{
    const char *home = erl_flags_value(node->flags, "-home");
    g_autofree char *settings = platform_process_variable(&node->process, "XDG_CONFIG_HOME");
    if (!settings)
        settings = g_build_filename(home ? home : "/", ".config", NULL);
    g_autofree char *in_settings = g_build_filename(settings, "erlang", COOKIE_FILE, NULL);
    g_autofree char *in_home = home ? g_build_filename(home, COOKIE_FILE, NULL) : NULL;
    const char *const files[] = { home ? in_home : in_settings, in_settings };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = platform_process_path(&node->process, files[i]);
        if (access(path, R_OK) == 0)
            return g_steal_pointer(&path);
    }
    char *own = own_cookie_file();
    return own ? own : platform_process_path(&node->process, files[0]);
}

static bool is_releases_cookie(const LiveRelease *release, const ReleaseNode *told,
                               const char *cookie)
{
    g_autofree char *text = NULL;
    if (release->is_mix && told->cookie_file &&
        g_file_get_contents(told->cookie_file, &text, NULL, NULL))
        return g_str_equal(g_strstrip(text), cookie);
    return g_strcmp0(told->cookie, cookie) == 0 || release_files_hold_cookie(release, cookie);
}

/* Any user can start a process that looks like the release's VM, and a node can run code in
 * whatever connects to it. So a stranger's VM does not get to choose the cookie. */
static void settle_cookie(const LiveRelease *release, ReleaseNode *node, const ReleaseNode *told)
{
    if (!node->cookie)
        node->cookie_file = node->is_trusted ? cookie_file_of(node) : own_cookie_file();
    else if (node->is_trusted || is_releases_cookie(release, told, node->cookie))
        node->is_trusted = true;
    else
        g_clear_pointer(&node->cookie, g_free);
}

/* What is missing */

#define NO_VM "no VM of %s runs where we can see it, and its files do not say outright. "

static bool check_name(const LiveRelease *release, const ReleaseNode *node, GError **error)
{
    if (!node->name && node->process.id)
        g_set_error(error, TRACE_ERROR, 0,
                    "cannot tell the node's name: the release runs as process %lu, without -name "
                    "or -sname. If it has started distribution since, give the name too, as "
                    "app@host",
                    node->process.id);
    else if (!node->name)
        g_set_error(error, TRACE_ERROR, 0,
                    "cannot tell the node's name: " NO_VM
                    "If it does run, give the name too, as app@host",
                    release->root);
    return node->name != NULL;
}

static bool check_cookie(const LiveRelease *release, const ReleaseNode *node, GError **error)
{
    if (node->cookie || node->cookie_file)
        return true;
    if (node->process.id)
        g_set_error(error, TRACE_ERROR, 0,
                    "cannot tell the cookie: the release runs as user %lu, who does not own it, "
                    "with a cookie that its files do not confirm. Run erltrace as that user, or "
                    "give --cookie-file",
                    node->process.user);
    else
        g_set_error(error, TRACE_ERROR, 0, "cannot tell the cookie: " NO_VM "Give --cookie-file",
                    release->root);
    return false;
}

ReleaseNode *release_node_find(const LiveRelease *release, const char *given, bool needs_cookie,
                               GError **error)
{
    g_autoptr(ReleaseNode) told = release_files_read(release);
    g_autoptr(GPtrArray) running = running_nodes(release);
    g_autoptr(ReleaseNode) node =
        running->len ? choose(release, running, told, given, error) : g_steal_pointer(&told);
    if (node && told)
        settle_cookie(release, node, told);
    if (!node || (!*given && !check_name(release, node, error)) ||
        (needs_cookie && !check_cookie(release, node, error)))
        return NULL;
    return g_steal_pointer(&node);
}
