/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compat/filter_function.h"

#if WIRESHARK_SINCE(4, 4)
#include <epan/dfilter/dfilter-plugin.h>

/* Wireshark passes its callbacks no user data. */
static const CompatFilterFunction *registered;

static bool test_protocol(fvalue_t *protocol, const char *text)
{
    tvbuff_t *tvb = fvalue_get_protocol(protocol);
    unsigned size = tvb ? tvb_captured_length(tvb) : 0;
    return size > 0 && registered->test(tvb_get_ptr(tvb, 0, (int)size), size, text);
}

/* The stack has the last argument on top. Each argument is an array of values, or NULL. */
static bool call(GSList *stack, uint32_t count _U_, df_cell_t *result)
{
    const GPtrArray *texts = stack->data, *protocols = stack->next->data;
    if (!texts || !protocols)
        return false;
    const char *text = fvalue_get_string(texts->pdata[0]);
    bool holds = false;
    for (guint i = 0; i < protocols->len && !holds; i++)
        holds = test_protocol(protocols->pdata[i], text);
    fvalue_t *value = fvalue_new(FT_BOOLEAN);
    fvalue_set_uinteger64(value, holds);
    df_cell_append(result, value);
    return true;
}

/* dfilter_fail_throw is a longjmp, so the reason is first moved to memory that the filter owns. */
static void check_text(dfwork_t *work, const char *name, stnode_t *text)
{
    char *reason = registered->check(stnode_string(text)->str);
    if (!reason)
        return;
    const char *kept = wmem_strdup(work->dfw_scope, reason);
    g_free(reason);
    dfilter_fail_throw(work, DF_ERROR_GENERIC, stnode_location(text), "%s(): %s", name, kept);
}

static ftenum_t check(dfwork_t *work, const char *name, ftenum_t wanted _U_, GSList *arguments,
                      df_loc_t location)
{
    stnode_t *protocol = arguments->data, *text = arguments->next->data;
    if (g_strcmp0(stnode_token(protocol), registered->protocol) != 0 ||
        df_semcheck_param(work, name, FT_NONE, protocol, location) != FT_PROTOCOL)
        dfilter_fail_throw(work, DF_ERROR_GENERIC, stnode_location(protocol),
                           "The first argument of %s() must be the protocol %s", name,
                           registered->protocol);
    if (stnode_type_id(text) != STTYPE_STRING)
        dfilter_fail_throw(work, DF_ERROR_GENERIC, stnode_location(text),
                           "The second argument of %s() must be a string in double quotes", name);
    check_text(work, name, text);
    df_semcheck_param(work, name, FT_STRING, text, location);
    return FT_BOOLEAN;
}

static df_func_def_t definition = { .function = call,
                                    .min_nargs = 2,
                                    .max_nargs = 2,
                                    .return_ftype = FT_BOOLEAN,
                                    .semcheck_param_function = check };

static void add_function(void)
{
    df_func_register(&definition);
}

static void remove_function(void)
{
    df_func_deregister(&definition);
}

void compat_register_filter_function(const CompatFilterFunction *function)
{
    /* The table of functions is made only after the protocols have been registered. */
    static const dfilter_plugin plugin = { add_function, remove_function };
    registered = function;
    definition.name = function->name;
    dfilter_plugins_register(&plugin);
}
#else
void compat_register_filter_function(const CompatFilterFunction *function G_GNUC_UNUSED)
{
}
#endif
