/* Helpers with which both dissectors declare their fields, and add only those that Wireshark wants.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"
#include "etf/envelope.h"
#include "etf/token.h"
#include "syntax/text.h"

#include <epan/expert.h>
#include <epan/packet.h>

/* The value of a text field is cut after this many bytes. */
#define FIELD_TEXT_SIZE ((size_t)64 << 10)

/* Labels are cut to this size. Wireshark would cut a longer one itself, and 4.0 would do so in the
 * middle of a character. */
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

#define LINK_FIELD(id, filter, name, arrow, blurb)                                                 \
    FIELD_WITH(id, filter, name, FT_FRAMENUM, BASE_NONE, FRAMENUM_TYPE(FT_FRAMENUM_##arrow), blurb)
#define TIME_FIELD(id, filter, name, blurb) FIELD(id, filter, name, FT_RELATIVE_TIME, blurb)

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
    const uint8_t *bytes; /* the content of `tvb`, for turning pointers into offsets */
} TermBytes;

/* Hands an envelope's inflated term over to Wireshark, which shows it in a tab of its own and frees
 * it with `parent`. The envelope's `term` stays valid until then. */
TermBytes adopt_inflated(tvbuff_t *parent, packet_info *pinfo, EtfEnvelope *envelope);

static inline int term_offset(const TermBytes *source, const uint8_t *at)
{
    return at ? (int)(at - source->bytes) : 0;
}

/* Whether adding the field has any effect: the tree is shown, or a filter, column or tap uses
 * it. */
static inline bool is_wanted(proto_tree *tree, int field)
{
    return proto_field_is_referenced(tree, field);
}

/* The fields that one file has registered. */
typedef struct {
    const hf_register_info *fields;
    size_t count;
} FieldGroup;

FieldGroup register_fields(int protocol, hf_register_info *fields, size_t count);

/* Most filters use a field or two, so asking once for a whole group saves most of the work. */
bool is_group_wanted(const proto_tree *tree, FieldGroup group);

/* Whether anyone will see the labels. False while Wireshark builds a tree only to filter it. */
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

/* Labels a string item "Name: value". Our values are escaped already, and Wireshark's own label
 * would escape them a second time. */
void label_string(proto_item *item, const char *value);

/* Adds a string field that is marked as generated and covers no bytes. Adds nothing and returns
 * NULL if `value` is NULL or the field is not wanted. */
proto_item *add_generated_string(proto_tree *tree, int field, tvbuff_t *tvb, const char *value);

/* Does as add_generated_string for a name or a function, whose row then follows the syntax. */
proto_item *add_generated_name(proto_tree *tree, int field, tvbuff_t *tvb, const char *value);

/* Where generated fields go. */
typedef struct {
    proto_tree *tree;
    tvbuff_t *tvb;
} FieldOut;

/* Frame numbers and counts alike are 0 where there is nothing to show. NULL if nothing is added. */
static inline proto_item *add_generated_number(const FieldOut *out, int field, uint32_t number)
{
    if (number == 0 || !is_wanted(out->tree, field))
        return NULL;
    proto_item *item = proto_tree_add_uint(out->tree, field, out->tvb, 0, 0, number);
    proto_item_set_generated(item);
    return item;
}

/* Adds nothing for a negative time, which stands for an unknown one. */
static inline proto_item *add_generated_time(const FieldOut *out, int field, int64_t ns)
{
    if (ns < 0 || !is_wanted(out->tree, field))
        return NULL;
    nstime_t value = compat_nstime(ns);
    proto_item *item = proto_tree_add_time(out->tree, field, out->tvb, 0, 0, &value);
    proto_item_set_generated(item);
    return item;
}

static inline void add_generated_flag(const FieldOut *out, int field, bool is_set)
{
    if (is_set)
        proto_item_set_generated(proto_tree_add_item(out->tree, field, out->tvb, 0, 0, ENC_NA));
}

/* Where fields go that stand for bytes of a term. */
typedef struct {
    proto_tree *tree;
    const TermBytes *source;
} TermOut;

typedef void TermSpeller(Text *text, EtfTerm term);

/* These three add a string field and label it. The last two add nothing, and return NULL, if there
 * is nothing to spell or the field is not wanted. */
proto_item *add_labelled(const TermOut *out, int field, EtfTerm span, Text *value);
proto_item *add_spelled(const TermOut *out, int field, EtfTerm term, TermSpeller *spell);
proto_item *add_atom_field(const TermOut *out, int field, EtfAtom atom);

/* These two are for an item, which may be NULL, that would repeat another row. Filters, columns
 * and tshark's -T formats still have it. */
static inline void hide(proto_item *item)
{
    proto_item_set_hidden(item);
}

static inline void hide_if(bool is_repeat, proto_item *item)
{
    if (is_repeat)
        hide(item);
}

/* Registers `count` subtree types (Wireshark's "ett" values), and stores their ids. */
void register_subtrees(int *ids, size_t count);
