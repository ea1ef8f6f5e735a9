/* What both dissectors need to declare fields and to add only those that are wanted.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"
#include "etf/envelope.h"
#include "etf/token.h"
#include "syntax/text.h"

#include <epan/expert.h>
#include <epan/packet.h>

/* Text fields are whole up to here. */
#define FIELD_TEXT_SIZE ((size_t)64 << 10)

/* Wireshark would cut a longer label itself, on 4.0 in the middle of a character. */
#define LABEL_SIZE (ITEM_LABEL_LENGTH - 2 * TEXT_RESERVE)

/* A row of hf_register_info. */
#define FIELD_WITH(id, filter, name, type, display, strings, blurb)                                \
    {                                                                                              \
        &(id),                                                                                     \
        {                                                                                          \
            name, filter, type, display, strings, 0, blurb, HFILL                                  \
        }                                                                                          \
    }
#define FIELD(id, filter, name, type, blurb)                                                       \
    FIELD_WITH(id, filter, name, type, BASE_NONE, NULL, blurb)
#define STRING_FIELD(id, filter, name, blurb) FIELD(id, filter, name, FT_STRING, blurb)
#define NUMBER_FIELD(id, filter, name, type, blurb)                                                \
    FIELD_WITH(id, filter, name, type, BASE_DEC, NULL, blurb)

/* A row of ei_register_info. */
#define EXPERT(id, filter, group, severity, summary)                                               \
    {                                                                                              \
        &(id),                                                                                     \
        {                                                                                          \
            filter, group, severity, summary, EXPFILL                                              \
        }                                                                                          \
    }

/* The buffer that holds a term: the frame, or what it inflated to. */
typedef struct {
    tvbuff_t *tvb;
    const uint8_t *bytes; /* at offset 0 */
} TermBytes;

/* Hands what was inflated over to Wireshark, as a data source of its own. */
TermBytes adopt_inflated(tvbuff_t *parent, packet_info *pinfo, EtfEnvelope *envelope);

static inline int term_offset(const TermBytes *source, const uint8_t *at)
{
    return at ? (int)(at - source->bytes) : 0;
}

static inline bool is_wanted(proto_tree *tree, int field)
{
    return proto_field_is_referenced(tree, field);
}

/* False while Wireshark only filters, and labels would be wasted. */
static inline bool is_shown(const proto_tree *tree)
{
    return tree && PTREE_DATA(tree)->visible;
}

static inline proto_item *add_text_field(proto_tree *tree, int field, const TermBytes *source,
                                         EtfTerm span, Text *value)
{
    return proto_tree_add_string(tree, field, source->tvb, term_offset(source, span.start),
                                 (int)(span.end - span.start), text_string(value));
}

/* Labels a string item "Name: value", without the second round of escapes that Wireshark would add.
 */
void label_string(proto_item *item, const char *value);

/* Adds nothing and returns NULL if `value` is NULL or the field is not wanted. */
proto_item *add_generated_string(proto_tree *tree, int field, tvbuff_t *tvb, const char *value);

void register_subtrees(int *ids, size_t count);
