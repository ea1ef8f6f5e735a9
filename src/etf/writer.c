/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/writer.h"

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
