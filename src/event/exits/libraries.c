/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/exits/libraries.h"

#include "etf/alias.h"
#include "syntax/escape.h"

#include <glib.h>

/* The modules of ERTS, kernel and stdlib that a crash of the user's code commonly has on its stack,
 * and RabbitMQ's copy of gen_server. */
static const char *const erlang_modules[] = {
    "application",
    "application_master",
    "array",
    "atomics",
    "base64",
    "binary",
    "calendar",
    "code",
    "counters",
    "dets",
    "dict",
    "digraph",
    "erl_eval",
    "erlang",
    "erpc",
    "erts_internal",
    "ets",
    "file",
    "filelib",
    "filename",
    "gb_sets",
    "gb_trees",
    "gen",
    "gen_event",
    "gen_fsm",
    "gen_server",
    "gen_server2",
    "gen_statem",
    "gen_tcp",
    "gen_udp",
    "global",
    "inet",
    "io",
    "io_lib",
    "io_lib_format",
    "json",
    "lists",
    "logger",
    "maps",
    "math",
    "orddict",
    "ordsets",
    "os",
    "persistent_term",
    "prim_file",
    "prim_inet",
    "proc_lib",
    "proplists",
    "queue",
    "rand",
    "re",
    "rpc",
    "sets",
    "string",
    "supervisor",
    "sys",
    "timer",
    "unicode",
    "unicode_util",
    "uri_string",
    NULL,
};

/* The first part of the names of Elixir's own. */
static const char *const elixir_modules[] = {
    "Access",
    "Agent",
    "Application",
    "Atom",
    "Base",
    "Calendar",
    "Code",
    "Collectable",
    "Date",
    "DateTime",
    "DynamicSupervisor",
    "Enum",
    "Enumerable",
    "ExUnit",
    "File",
    "Float",
    "GenServer",
    "IO",
    "Inspect",
    "Integer",
    "JSON",
    "Kernel",
    "Keyword",
    "List",
    "Logger",
    "Map",
    "MapSet",
    "Module",
    "NaiveDateTime",
    "Path",
    "Process",
    "Protocol",
    "Range",
    "Regex",
    "Registry",
    "Stream",
    "String",
    "Supervisor",
    "System",
    "Task",
    "Time",
    "Tuple",
    "URI",
    NULL,
};

/* These are the namespaces of the usual Elixir packages. Mix compiles each in its own folder, so
 * their files are named "lib/..." like the application's. */
/* clang-format off */
static const char *const elixir_packages[] = {
    "Absinthe", "Ash", "Bandit", "Bcrypt", "Broadway", "Cachex", "DBConnection", "Decimal", "Ecto",
    "Exqlite", "Finch", "Floki", "GenStage", "Gettext", "HPAX", "HTTPoison", "Jason", "MIME",
    "Mint", "Mox", "MyXQL", "NimbleCSV", "NimbleOptions", "NimbleParsec", "NimblePool", "Oban",
    "Phoenix", "Plug", "Poison", "Postgrex", "Redix", "Req", "Sentry", "Swoosh", "Tesla",
    "ThousandIsland", "Timex", "WebSock", "WebSockAdapter", NULL,
};
/* clang-format on */

#define PATH_SIZE 500

static bool is_of_dependency(EtfTerm file)
{
    EtfToken token;
    if (!etf_match(file, ETF_BYTE_LIST, &token))
        return false;
    TEXT_ON_STACK(path, PATH_SIZE);
    text_add_char(&path, '/');
    etf_add_escaped(&path, etf_token_chars(&token, token.end));
    return strstr(text_string(&path), "/deps/") != NULL;
}

/* The first part of an Elixir module's name, such as "Shop" for Shop.Cart. NULL for any other. */
static const char *first_alias(Text *text, const TracePlace *place)
{
    etf_add_name(text, place->function.module);
    if (!etf_has_alias(text_string(text)))
        return NULL;
    char *alias = text->data + ETF_ALIAS_PREFIX_SIZE;
    alias[strcspn(alias, ".")] = '\0';
    return alias;
}

bool trace_is_library_module(const char *name)
{
    const char *alias = etf_has_alias(name) ? etf_as_alias(name) : NULL;
    g_autofree char *first = alias ? g_strndup(alias, strcspn(alias, ".")) : NULL;
    return first ? g_strv_contains(elixir_modules, first) || g_strv_contains(elixir_packages, first)
                 : g_strv_contains(erlang_modules, name);
}

bool trace_is_library_code(const TracePlace *place)
{
    TEXT_ON_STACK(module, ETF_NAME_SIZE);
    etf_add_name(&module, place->function.module);
    return trace_is_library_module(text_string(&module)) || is_of_dependency(place->file);
}

/* One project has names such as Shop, ShopWeb and ShopTest. */
bool trace_may_be_other_project(const TracePlace *callee, const TracePlace *caller)
{
    TEXT_ON_STACK(one, ETF_NAME_SIZE);
    TEXT_ON_STACK(other, ETF_NAME_SIZE);
    const char *inner = first_alias(&one, callee), *outer = first_alias(&other, caller);
    EtfToken file;
    return inner && outer && !g_str_has_prefix(inner, outer) && !g_str_has_prefix(outer, inner) &&
           etf_match(callee->file, ETF_BYTE_LIST, &file) && file.count > strlen("lib/") &&
           memcmp(file.data.bytes, "lib/", strlen("lib/")) == 0;
}
