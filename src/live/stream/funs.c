/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/funs.h"

#include "etf/term.h"
#include "etf/writer.h"

#define FUN_MARK "$erltrace_fun"
#define NAME_START "#Fun<"
#define CHECKSUM_SIZE 16
#define MOST_ATOM_CHARACTERS 255

/* No module has so many funs. A VM that reads the trace thus never takes ours for the original,
 * which it could not call without the free variables. */
#define NO_SUCH_INDEX INT32_MAX

/* Removes ".Number" from the end of a name. */
static bool take_number(char *name, gint64 *number)
{
    char *dot = strrchr(name, '.');
    if (!dot || !g_ascii_string_to_signed(dot + 1, 10, INT32_MIN, INT32_MAX, number, NULL))
        return false;
    *dot = '\0';
    return true;
}

/* A checksum of zeros tells our reader that the arity is not known. */
static void write_fun(GByteArray *out, const char *module, gint64 index, gint64 hash,
                      const EtfIdentifier *creator)
{
    etf_write_u8(out, TAG_NEW_FUN_EXT);
    guint start = out->len;
    etf_write_u32(out, 0);
    for (size_t i = 0; i < 1 + CHECKSUM_SIZE; i++)
        etf_write_u8(out, 0);
    etf_write_u32(out, NO_SUCH_INDEX);
    etf_write_u32(out, 1);
    etf_write_name(out, module);
    etf_write_integer(out, index);
    etf_write_integer(out, hash);
    etf_write_process(out, ETF_PID, creator);
    etf_write_name(out, "$erltrace_left_out");
    guint32 size = GUINT32_TO_BE(out->len - start);
    memcpy(out->data + start, &size, sizeof size);
}

static bool restore(void *creator, GByteArray *out, EtfTerm term)
{
    EtfTerm pair[2];
    EtfToken text;
    EtfAtom label;
    if (!etf_is(term, ETF_TUPLE) || !etf_leading_atom(term, &label) ||
        !etf_atom_is(label, FUN_MARK) || !etf_tuple(term, pair, 2) ||
        !etf_match(pair[1], ETF_BINARY, &text))
        return false;
    g_autofree char *name = g_strndup((const char *)text.data.bytes, text.count);
    if (!g_str_has_prefix(name, NAME_START) || !g_str_has_suffix(name, ">"))
        return false;
    name[strlen(name) - 1] = '\0';
    char *module = name + strlen(NAME_START);
    gint64 index, hash;
    if (!take_number(module, &hash) || !take_number(module, &index) ||
        !g_utf8_validate(module, -1, NULL) || g_utf8_strlen(module, -1) > MOST_ATOM_CHARACTERS)
        return false;
    write_fun(out, module, index, hash, creator);
    return true;
}

bool funs_restore(GByteArray *out, const TraceEvent *event)
{
    EtfToken who;
    if (!term_holds(event->term, FUN_MARK) || !etf_peek(event->elements[ELEMENT_WHO], &who) ||
        !etf_is_identifier(&who))
        return false;
    /* From OTP 27 on, the VM itself names init as the creator of every fun. */
    term_rewrite(out, event->term, restore,
                 &(EtfIdentifier){ .node = who.id.node, .creation = who.id.creation });
    return true;
}
