/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "listeners.h"

#include <epan/conversation_filter.h>
#include <epan/conversation_table.h>
#include <epan/export_object.h>
#include <epan/follow.h>
#include <epan/srt_table.h>
#include <epan/stats_tree_priv.h>

#define PROTOCOL "erltrace"
#define PROTOCOL_SHORT_NAME "ErlTrace"

/* No package ships epan/sequence_analysis.h, which declares these. */
typedef struct FlowType FlowType;
typedef struct Diagram Diagram;
FlowType *sequence_analysis_find_by_name(const char *name);
const char *sequence_analysis_get_tap_listener_name(FlowType *type);
tap_packet_cb sequence_analysis_get_packet_func(FlowType *type);
Diagram *sequence_analysis_info_new(void);
void sequence_analysis_info_free(Diagram *diagram);

struct Listeners {
    GPtrArray *registered; /* the data of each tap listener, by which Wireshark knows it */
    GPtrArray *trees;
    conv_hash_t conversations, endpoints;
    Diagram *diagram;
    follow_info_t *follow;
    srt_data_t response_times;
    export_object_list_t objects;
};

static void listen_to(Listeners *listeners, const char *tap, tap_packet_cb on_packet, void *data)
{
    REQUIRE(!register_tap_listener(tap, data, NULL, 0, NULL, on_packet, NULL, NULL));
    g_ptr_array_add(listeners->registered, data);
}

static void free_tree(void *data)
{
    stats_tree *tree = data;
    /* Wireshark forgets these two, which would look like leaks of the plugin's. */
    g_clear_pointer(&tree->root.name, g_free);
    g_clear_pointer(&tree->root.bh, g_free);
    stats_tree_free(tree);
}

static void open_trees(Listeners *listeners)
{
    g_autoptr(GList) kinds = stats_tree_get_cfg_list();
    listeners->trees = g_ptr_array_new_with_free_func(free_tree);
    for (const GList *link = kinds; link; link = link->next) {
        stats_tree_cfg *kind = link->data;
        if (!g_str_has_prefix(kind->abbr, PROTOCOL))
            continue;
        stats_tree *tree = stats_tree_new(kind, NULL, NULL);
        if (kind->init)
            kind->init(tree);
        listen_to(listeners, kind->tapname, stats_tree_packet, tree);
        g_ptr_array_add(listeners->trees, tree);
    }
    REQUIRE(listeners->trees->len > 0);
}

static void open_conversations(Listeners *listeners)
{
    register_ct_t *table = get_conversation_by_proto_id(proto_get_id_by_filter_name(PROTOCOL));
    listen_to(listeners, PROTOCOL, get_conversation_packet_func(table), &listeners->conversations);
    listen_to(listeners, PROTOCOL, get_endpoint_packet_func(table), &listeners->endpoints);
}

static void open_flow_graph(Listeners *listeners)
{
    FlowType *type = sequence_analysis_find_by_name(PROTOCOL);
    listeners->diagram = sequence_analysis_info_new();
    listen_to(listeners, sequence_analysis_get_tap_listener_name(type),
              sequence_analysis_get_packet_func(type), listeners->diagram);
}

static void open_follow(Listeners *listeners)
{
    register_follow_t *follower = get_follow_by_name(PROTOCOL_SHORT_NAME);
    listeners->follow = g_new0(follow_info_t, 1);
    listen_to(listeners, get_follow_tap_string(follower), get_follow_tap_handler(follower),
              listeners->follow);
}

static void open_response_times(Listeners *listeners)
{
    register_srt_t *table = get_srt_table_by_name(PROTOCOL);
    listeners->response_times.srt_array = g_array_new(false, true, sizeof(srt_stat_table *));
    srt_table_dissector_init(table, listeners->response_times.srt_array);
    listen_to(listeners, get_srt_tap_listener_name(table), get_srt_packet_func(table),
              &listeners->response_times);
}

static void drop_object(void *list _U_, export_object_entry_t *object)
{
    eo_free_entry(object);
}

static void open_objects(Listeners *listeners)
{
    register_eo_t *exporter = get_eo_by_name(PROTOCOL);
    listeners->objects.add_entry = drop_object;
    listen_to(listeners, get_eo_tap_listener_name(exporter), get_eo_packet_func(exporter),
              &listeners->objects);
}

Listeners *listeners_open(void)
{
    Listeners *listeners = g_new0(Listeners, 1);
    listeners->registered = g_ptr_array_new_with_free_func(remove_tap_listener);
    open_trees(listeners);
    open_conversations(listeners);
    open_flow_graph(listeners);
    open_follow(listeners);
    open_response_times(listeners);
    open_objects(listeners);
    return listeners;
}

void listeners_close(Listeners *listeners)
{
    g_ptr_array_unref(listeners->registered);
    g_ptr_array_unref(listeners->trees);
    reset_conversation_table_data(&listeners->conversations);
    reset_endpoint_table_data(&listeners->endpoints);
    sequence_analysis_info_free(listeners->diagram);
    follow_info_free(listeners->follow);
    free_srt_table(get_srt_table_by_name(PROTOCOL), listeners->response_times.srt_array);
    g_array_unref(listeners->response_times.srt_array);
    g_free(listeners);
}

/* NULL if the packet has no such conversation. */
static char *conversation_filter(const conversation_filter_t *entry, packet_info *pinfo)
{
#if HOST_SINCE(4, 2)
    return entry->is_filter_valid(pinfo, entry->user_data)
               ? entry->build_filter_string(pinfo, entry->user_data)
               : NULL;
#else
    return entry->is_filter_valid(pinfo) ? entry->build_filter_string(pinfo) : NULL;
#endif
}

static void require_valid_and_free(char *filter)
{
    if (filter)
        dfilter_free(host_compile_filter(filter));
    g_free(filter);
}

void require_valid_menu_filters(epan_dissect_t *packet)
{
    for (const GList *link = packet_conv_filter_list; link; link = link->next) {
        const conversation_filter_t *entry = link->data;
        if (strcmp(entry->proto_name, PROTOCOL) == 0)
            require_valid_and_free(conversation_filter(entry, &packet->pi));
    }
    unsigned stream = 0, sub_stream = 0;
    follow_conv_filter_func follow = get_follow_conv_func(get_follow_by_name(PROTOCOL_SHORT_NAME));
    require_valid_and_free(follow(packet, &packet->pi, &stream, &sub_stream));
}
