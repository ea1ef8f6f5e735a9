/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compat/epan.h"

#include <epan/conversation_filter.h>
#include <epan/stat_tap_ui.h>

static CompatFilterBuilder *filter_builders[COMPAT_CONVERSATION_FILTERS];

static ws_bool has_filter(packet_info *pinfo, size_t entry)
{
    g_autofree char *filter = filter_builders[entry](pinfo);
    return filter != NULL;
}

#if WIRESHARK_SINCE(4, 2)
#define DATA_PARAMETER , void *data _U_
#define DATA_ARGUMENT , NULL
#else
#define DATA_PARAMETER
#define DATA_ARGUMENT
#endif

#define FILTER_CALLBACKS(entry)                                                                    \
    static ws_bool has_filter_##entry(packet_info *pinfo DATA_PARAMETER)                           \
    {                                                                                              \
        return has_filter(pinfo, entry);                                                           \
    }                                                                                              \
    static char *build_filter_##entry(packet_info *pinfo DATA_PARAMETER)                           \
    {                                                                                              \
        return filter_builders[entry](pinfo);                                                      \
    }
FILTER_CALLBACKS(0)
FILTER_CALLBACKS(1)
FILTER_CALLBACKS(2)
FILTER_CALLBACKS(3)
FILTER_CALLBACKS(4)
FILTER_CALLBACKS(5)

void compat_register_conversation_filters(
    const char *const names[COMPAT_CONVERSATION_FILTERS],
    CompatFilterBuilder *const builders[COMPAT_CONVERSATION_FILTERS])
{
    static const is_filter_valid_func tests[] = { has_filter_0, has_filter_1, has_filter_2,
                                                  has_filter_3, has_filter_4, has_filter_5 };
    static const build_filter_string_func makers[] = { build_filter_0, build_filter_1,
                                                       build_filter_2, build_filter_3,
                                                       build_filter_4, build_filter_5 };
    for (size_t i = 0; i < COMPAT_CONVERSATION_FILTERS; i++) {
        filter_builders[i] = builders[i];
        register_conversation_filter("erltrace", names[i], tests[i], makers[i] DATA_ARGUMENT);
    }
}

/* Follow requires these two callbacks, though our streams have neither addresses nor ports. */
static char *no_address_filter(address *source _U_, address *destination _U_, int source_port _U_,
                               int destination_port _U_)
{
    return NULL;
}

static char *no_port(wmem_allocator_t *scope, unsigned port _U_)
{
    return wmem_strdup(scope, "0");
}

void compat_register_follow(int protocol, const char *tap, follow_conv_filter_func of_frame,
                            follow_index_filter_func of_index, tap_packet_cb listener,
                            uint32_t (*stream_count)(void) _U_)
{
#if WIRESHARK_SINCE(4, 2)
    register_follow_stream(protocol, tap, of_frame, of_index, no_address_filter, no_port, listener,
                           stream_count, NULL);
#else
    register_follow_stream(protocol, tap, of_frame, of_index, no_address_filter, no_port, listener);
#endif
}

void compat_register_stats_tree(const char *tap, const CompatStatsTree *tree)
{
    char *path = wmem_strdup_printf(wmem_epan_scope(), "Erlang%s%s",
                                    WIRESHARK_SINCE(4, 4) ? "//" : "/", tree->title);
    unsigned flags = tree->is_sorted_by_title ? ST_SORT_COL_NAME << ST_FLG_SRTCOL_SHIFT : 0;
    stats_tree_register_plugin(tap, tree->abbreviation, path, flags, tree->packet, tree->init,
                               tree->cleanup);
}

static bool (*start_option)(const char *option);

#if WIRESHARK_SINCE(4, 6)
static bool run_option(const char *option, void *data _U_)
{
    return start_option(option);
}
#else
static void run_option(const char *option, void *data _U_)
{
    start_option(option);
}
#endif

void compat_register_tshark_option(const char *name, bool (*start)(const char *option))
{
    static stat_tap_ui description = { REGISTER_STAT_GROUP_GENERIC, .tap_init_cb = run_option };
    description.cli_string = name;
    start_option = start;
    register_stat_tap_ui(&description, NULL);
}
