/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/mention_field.h"

#include "report/mentions.h"

#include <epan/prefs.h>

/* This many items of Wireshark's limit are left for the dissectors that come after ours. */
#define SPARE_ITEMS 100

static int field = -1;

/* Adding an item can throw an exception, so the values are gathered first. */
typedef struct {
    wmem_allocator_t *pool;
    wmem_map_t *seen;
    wmem_array_t *values; /* of strings */
    unsigned most_values;
    wmem_strbuf_t *rest; /* those past the limit, a line for each, so that `contains` finds them */
} Gathered;

static bool gather(void *data, const char *spelling)
{
    Gathered *gathered = data;
    if (wmem_map_contains(gathered->seen, spelling))
        return false;
    if (wmem_array_get_count(gathered->values) < gathered->most_values) {
        char *copy = wmem_strdup(gathered->pool, spelling);
        wmem_map_insert(gathered->seen, copy, NULL);
        wmem_array_append(gathered->values, (const void *)&copy, 1);
    } else {
        wmem_strbuf_append(gathered->rest, spelling);
        wmem_strbuf_append_c(gathered->rest, '\n');
    }
    return false;
}

static void add_value(const EventFrame *frame, proto_tree *tree, const char *value)
{
    proto_item_set_hidden(proto_tree_add_string(tree, field, frame->tvb, 0, 0, value));
}

void mention_field_add(const EventFrame *frame, proto_tree *tree)
{
    /* Not is_wanted, which holds for every field while the tree is shown. */
    if (!tree || proto_registrar_get_nth((unsigned)field)->ref_type == HF_REF_TYPE_NONE)
        return;
    wmem_allocator_t *pool = frame->pinfo->pool;
    unsigned used = PTREE_DATA(tree)->count + SPARE_ITEMS;
    Gathered gathered = {
        .pool = pool,
        .seen = wmem_map_new(pool, wmem_str_hash, g_str_equal),
        .values = wmem_array_new(pool, sizeof(char *)),
        .most_values = prefs.gui_max_tree_items - MIN(used, prefs.gui_max_tree_items),
        .rest = wmem_strbuf_new(pool, ""),
    };
    mentions_of_parties(&frame->report.found, gather, &gathered);
    mentions_of_record(&frame->report.record, gather, &gathered);
    for (unsigned i = 0; i < wmem_array_get_count(gathered.values); i++)
        add_value(frame, tree, *(const char **)wmem_array_index(gathered.values, i));
    if (wmem_strbuf_get_len(gathered.rest) > 0)
        add_value(frame, tree, wmem_strbuf_get_str(gathered.rest));
}

void mention_field_register(int protocol)
{
    static hf_register_info fields[] = {
        STRING_FIELD(field, "erltrace.mentions", "Mentions",
                     "Each identifier, atom, function and text in the record, and its parties, in "
                     "every spelling of Erlang and Elixir"),
    };
    proto_register_field_array(protocol, fields, G_N_ELEMENTS(fields));
}
