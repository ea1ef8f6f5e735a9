/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/writer.h"

#include <string.h>

void etf_write_u8(GByteArray *out, uint8_t byte)
{
    g_byte_array_append(out, &byte, 1);
}

void etf_write_u32(GByteArray *out, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    g_byte_array_append(out, (const uint8_t *)&number, sizeof number);
}

void etf_write_atom(GByteArray *out, EtfAtom atom)
{
    const uint8_t head[] = { atom.latin1 ? TAG_ATOM_EXT : TAG_ATOM_UTF8_EXT,
                             (uint8_t)(atom.size >> 8), (uint8_t)atom.size };
    g_byte_array_append(out, head, sizeof head);
    g_byte_array_append(out, atom.bytes, atom.size);
}

void etf_write_name(GByteArray *out, const char *utf8)
{
    etf_write_atom(out, (EtfAtom){ (const uint8_t *)utf8, (uint32_t)strlen(utf8), false });
}

void etf_write_integer(GByteArray *out, int64_t number)
{
    if (number >= 0 && number <= UINT8_MAX) {
        etf_write_u8(out, TAG_SMALL_INTEGER_EXT);
        etf_write_u8(out, (uint8_t)number);
    } else if (number >= INT32_MIN && number <= INT32_MAX) {
        etf_write_u8(out, TAG_INTEGER_EXT);
        etf_write_u32(out, (uint32_t)number);
    } else {
        const uint64_t magnitude =
            GUINT64_TO_LE(number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
        g_byte_array_append(
            out, (const uint8_t[]){ TAG_SMALL_BIG_EXT, sizeof magnitude, number < 0 }, 3);
        g_byte_array_append(out, (const uint8_t *)&magnitude, sizeof magnitude);
    }
}

void etf_write_binary(GByteArray *out, const void *bytes, size_t size)
{
    etf_write_u8(out, TAG_BINARY_EXT);
    etf_write_u32(out, (uint32_t)size);
    g_byte_array_append(out, bytes, (guint)size);
}

void etf_write_process(GByteArray *out, EtfKind kind, const EtfIdentifier *id)
{
    etf_write_u8(out, kind == ETF_PID ? TAG_NEW_PID_EXT : TAG_NEW_PORT_EXT);
    etf_write_atom(out, id->node);
    etf_write_u32(out, (uint32_t)id->number);
    if (kind == ETF_PID)
        etf_write_u32(out, id->serial);
    etf_write_u32(out, id->creation);
}

void etf_write_list(GByteArray *out, uint32_t length)
{
    if (length > 0) {
        etf_write_u8(out, TAG_LIST_EXT);
        etf_write_u32(out, length);
    }
}

void etf_write_tuple(GByteArray *out, uint8_t arity)
{
    etf_write_u8(out, TAG_SMALL_TUPLE_EXT);
    etf_write_u8(out, arity);
}

void etf_write_term(GByteArray *out, EtfTerm term)
{
    if (term.start)
        g_byte_array_append(out, term.start, (guint)(term.end - term.start));
}
