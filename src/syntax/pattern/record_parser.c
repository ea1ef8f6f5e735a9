/* Turns a record pattern into tuples. Modules may define records of one name and several sizes, and
 * the pattern stands for each of those that has all the fields that it names.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/term.h"
#include "syntax/pattern/parser.h"

#define MOST_FIELDS 1024

/* The field's place in the tuple, or 0 if it is not among the encoded `names`. */
static size_t place_of(EtfTerm names, EtfAtom field)
{
    EtfToken name;
    for (size_t place = 1; etf_peek(names, &name); place++, names.start = name.end) {
        if (etf_atoms_equal(name.atom, field))
            return place;
    }
    return 0;
}

/* NULL if the definition lacks one of the fields, which is then stored in `missing`. */
static PatternNode *tuple_of(EtfPattern *pattern, PatternNode *name, const PatternNode *fields,
                             EtfTerm names, uint32_t count, EtfAtom *missing)
{
    PatternNode *tuple = node_new(pattern, NODE_TUPLE), *any = node_new(pattern, NODE_ANY);
    node_add(tuple, name);
    for (uint32_t i = 0; i < count; i++)
        node_add(tuple, any);
    for (guint i = 0; i < fields->parts->len; i += 2) {
        EtfAtom field = node_part(fields, i)->literal.atom;
        size_t place = place_of(names, field);
        if (place == 0) {
            *missing = field;
            return NULL;
        }
        tuple->parts->pdata[place] = node_part(fields, i + 1);
    }
    return tuple;
}

static void fail_about(Parser *parser, const char *where, const char *before, EtfAtom name,
                       const char *after)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, name);
    scan_fail(parser->scanner, where, "%s%s%s", before, text_string(&text), after);
}

static void refuse_repeated_fields(Parser *parser, const PatternNode *fields, const char *where)
{
    for (guint i = 0; i < fields->parts->len && !parser->scanner->fault; i += 2) {
        EtfAtom field = node_part(fields, i)->literal.atom;
        for (guint earlier = 0; earlier < i; earlier += 2) {
            if (etf_atoms_equal(field, node_part(fields, earlier)->literal.atom))
                fail_about(parser, where, "the field ", field, " is given twice");
        }
    }
}

PatternNode *parser_record(Parser *parser, PatternNode *name, const PatternNode *fields,
                           const char *where)
{
    PatternNode *tuples = node_new(parser->pattern, NODE_ONE_OF);
    EtfAtom tag = name->literal.atom, missing = { 0 };
    bool is_defined = false;
    refuse_repeated_fields(parser, fields, where);
    if (!parser->records)
        fail_about(parser, where, "the record ", tag, " needs a source folder that defines it");
    for (uint32_t count = 0; count <= MOST_FIELDS && !parser->scanner->fault; count++) {
        EtfTerm names;
        if (!etf_records_find(parser->records, tag, count, &names))
            continue;
        is_defined = true;
        PatternNode *tuple = tuple_of(parser->pattern, name, fields, names, count, &missing);
        if (tuple)
            node_add(tuples, tuple);
    }
    if (!is_defined)
        fail_about(parser, where, "the source folder has no definition of the record ", tag,
                   ", or conflicting ones");
    else if (tuples->parts->len == 0)
        fail_about(parser, where, "this record has no field ", missing, "");
    return tuples;
}
