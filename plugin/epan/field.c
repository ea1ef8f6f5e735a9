/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/field.h"

#include "epan/erlterm.h"
#include "report/syntax.h"
#include "syntax/escape.h"

TermBytes adopt_inflated(tvbuff_t *parent, packet_info *pinfo, EtfEnvelope *envelope)
{
    uint8_t *bytes = g_steal_pointer(&envelope->inflated);
    unsigned size = (unsigned)(envelope->term.end - bytes);
    tvbuff_t *tvb = tvb_new_child_real_data(parent, bytes, size, (int)size);
    tvb_set_free_cb(tvb, g_free);
    add_new_data_source(pinfo, tvb, "Inflated term");
    return (TermBytes){ tvb, bytes };
}

FieldGroup register_fields(int protocol, hf_register_info *fields, size_t count)
{
    proto_register_field_array(protocol, fields, (int)count);
    return (FieldGroup){ fields, count };
}

bool is_group_wanted(const proto_tree *tree, FieldGroup group)
{
    for (size_t i = 0; i < group.count; i++) {
        if (group.fields[i].hfinfo.ref_type != HF_REF_TYPE_NONE)
            return true;
    }
    return is_shown(tree);
}

void label_string(proto_item *item, const char *value)
{
    if (!is_shown(item))
        return;
    TEXT_ON_STACK(label, LABEL_SIZE);
    text_add(&label, PITEM_FINFO(item)->hfinfo->name);
    text_add(&label, ": ");
    etf_add_name(&label, (EtfAtom){ (const uint8_t *)value, (uint32_t)strlen(value), false });
    proto_item_set_text(item, "%s", text_string(&label));
}

proto_item *add_generated_string(proto_tree *tree, int field, tvbuff_t *tvb, const char *value)
{
    if (!value || !is_wanted(tree, field))
        return NULL;
    proto_item *item = proto_tree_add_string(tree, field, tvb, 0, 0, value);
    label_string(item, value);
    proto_item_set_generated(item);
    return item;
}

proto_item *add_generated_name(proto_tree *tree, int field, tvbuff_t *tvb, const char *value)
{
    proto_item *item = add_generated_string(tree, field, tvb, value);
    if (is_shown(item)) {
        EtfStyle style = erlterm_style((EtfAtom){ 0 });
        TEXT_ON_STACK(name, LABEL_SIZE);
        report_add_name(&name, value, &style);
        label_string(item, text_string(&name));
    }
    return item;
}

proto_item *add_labelled(const TermOut *out, int field, EtfTerm span, Text *value)
{
    proto_item *item = add_text_field(out->tree, field, out->source, span, value);
    label_string(item, value->data);
    return item;
}

proto_item *add_spelled(const TermOut *out, int field, EtfTerm term, TermSpeller *spell)
{
    if (!term.start || !is_wanted(out->tree, field))
        return NULL;
    TEXT_ON_STACK(value, FIELD_TEXT_SIZE);
    spell(&value, term);
    return value.length > 0 ? add_labelled(out, field, term, &value) : NULL;
}

proto_item *add_atom_field(const TermOut *out, int field, EtfAtom atom)
{
    if (!atom.bytes || !is_wanted(out->tree, field))
        return NULL;
    TEXT_ON_STACK(value, FIELD_TEXT_SIZE);
    etf_add_name(&value, atom);
    return add_labelled(out, field, (EtfTerm){ atom.bytes, atom.bytes + atom.size }, &value);
}

void register_subtrees(int *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int *const one[] = { &ids[i] };
        ids[i] = -1;
        proto_register_subtree_array(one, 1);
    }
}
