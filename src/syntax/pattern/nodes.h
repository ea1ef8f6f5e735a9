/* A pattern as a tree, which the parsers build and the matcher reads. It is the same for both
 * languages: a struct has become a map, a record a tuple, and a string a list or a binary.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/identifier.h"
#include "syntax/pattern/pattern.h"

#define PATTERN_MOST_VARIABLES 64

typedef enum {
    NODE_ANY,
    NODE_VARIABLE,
    NODE_LITERAL,    /* a number, atom, binary or [] */
    NODE_IDENTIFIER, /* a pid, port or reference */
    NODE_TYPE,       /* any term of some kinds */
    NODE_TUPLE,      /* its parts are the elements */
    NODE_LIST,       /* the elements, then the tail */
    NODE_MAP,        /* keys and values in turn */
    NODE_BINARY,     /* segments */
    NODE_SEGMENT,    /* one part, for the segment's value */
    NODE_ALL,        /* A = B */
    NODE_ONE_OF,     /* a part that does not match must fail before it binds a variable */

    GUARD_ALTERNATIVES, /* unlike GUARD_OR, it goes on after a part that raises an error */
    GUARD_OR,
    GUARD_AND,
    GUARD_NOT,
    GUARD_MATCHES, /* an operand and a pattern without variables */
    GUARD_COMPARE, /* two operands: each a NODE_VARIABLE, NODE_LITERAL or GUARD_SIZE */
    GUARD_SIZE,    /* one part, a variable */
} NodeKind;

/* How two terms compare. A comparison accepts a set of these. */
typedef enum {
    TERM_LESS = 1,
    TERM_SAME = 2,
    TERM_GREATER = 4,
    TERM_UNORDERED = 8, /* they differ, and are of a type whose order is not worked out */
} TermOrder;

#define KIND_BIT(kind) (1u << (kind))
#define LIST_KINDS (KIND_BIT(ETF_NIL) | KIND_BIT(ETF_BYTE_LIST) | KIND_BIT(ETF_LIST))
#define INTEGER_KINDS (KIND_BIT(ETF_INTEGER) | KIND_BIT(ETF_BIGNUM))
#define NUMBER_KINDS (INTEGER_KINDS | KIND_BIT(ETF_FLOAT))

typedef enum {
    SEGMENT_INTEGER,
    SEGMENT_BYTES,
    SEGMENT_BITS,
} SegmentType;

typedef struct {
    SegmentType type;
    uint64_t bits; /* unless it is the rest */
    bool is_rest;
    bool is_signed;
    bool is_little_endian;
} Segment;

typedef struct {
    unsigned accepted; /* a set of TermOrder */
    bool is_strict;    /* 1 and 1.0 differ */
} Comparison;

typedef struct {
    NodeKind kind;
    GPtrArray *parts; /* of PatternNode */
    void *owned;      /* the bytes of `literal`, or `identifier.numbers` */
    union {
        unsigned variable; /* NODE_VARIABLE: its number */
        EtfToken literal;  /* NODE_LITERAL */
        struct {
            EtfKind kind;
            EtfSpelling spelling;
            const char *numbers; /* its text from the "<" on */
        } identifier;            /* NODE_IDENTIFIER */
        unsigned kinds;          /* NODE_TYPE, and what GUARD_SIZE can measure: KIND_BITs */
        bool is_whole_map;       /* NODE_MAP: it may have no further keys */
        Segment segment;         /* NODE_SEGMENT */
        Comparison comparison;   /* GUARD_COMPARE */
    };
} PatternNode;

struct EtfPattern {
    GPtrArray *nodes; /* owns them all */
    const PatternNode *root;
    const PatternNode *guard; /* NULL if there is none */
};

static inline PatternNode *node_part(const PatternNode *node, size_t index)
{
    return g_ptr_array_index(node->parts, index);
}

static inline void node_add(PatternNode *node, PatternNode *part)
{
    g_ptr_array_add(node->parts, part);
}

static inline bool node_is_literal(const PatternNode *node, EtfKind kind)
{
    return node->kind == NODE_LITERAL && node->literal.kind == kind;
}

EtfPattern *pattern_new_empty(void);

/* Each of these adds a node that the pattern owns. Bytes are copied. */
PatternNode *node_new(EtfPattern *pattern, NodeKind kind);
PatternNode *node_of_two(EtfPattern *pattern, NodeKind kind, PatternNode *first,
                         PatternNode *second);
PatternNode *node_of_kinds(EtfPattern *pattern, unsigned kinds);
PatternNode *node_literal(EtfPattern *pattern, const EtfToken *token);
PatternNode *node_integer(EtfPattern *pattern, int64_t integer);
PatternNode *node_atom(EtfPattern *pattern, const char *utf8);
PatternNode *node_bytes(EtfPattern *pattern, const void *bytes, size_t size);
PatternNode *node_nil(EtfPattern *pattern);
PatternNode *node_segment(EtfPattern *pattern, Segment segment, PatternNode *value);

/* A map whose __struct__ is an atom that matches `name`. */
PatternNode *node_struct(EtfPattern *pattern, PatternNode *name);
