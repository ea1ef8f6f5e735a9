/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/number.h"

#include <glib.h>
#include <stdlib.h>

/* The size in bytes of the largest integer that is written in decimal. */
#define DECIMAL_LIMIT 1024
/* The conversion works in base 10^9, the largest power of ten that fits 32 bits. */
#define GROUP 1000000000u
#define GROUP_DIGITS 9

/* The bits of a double's mantissa that are stored. A 1 before them is implied. */
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023

/* Within these limits a float is printed without an exponent, and its fraction fits 64 bits with
 * room for one more digit. */
#define LEAST_USUAL_FLOAT (1.0 / 64)
#define USUAL_FLOAT_LIMIT 1e15

/* Gives the same digits as add_any_float, in a twentieth of the time. It multiplies the fraction by
 * ten until the digits so far are nearer to this double than to either of its neighbours. */
static void add_usual_float(Text *text, double positive)
{
    const uint64_t implied = UINT64_C(1) << MANTISSA_BITS;
    uint64_t bits;
    memcpy(&bits, &positive, sizeof bits);
    /* The unit is half the distance to a neighbour, so the value is `halves` / 2^`shift`. */
    uint64_t halves = 2 * (implied | (bits & (implied - 1)));
    unsigned shift = EXPONENT_BIAS + MANTISSA_BITS + 1 - (unsigned)(bits >> MANTISSA_BITS);
    uint64_t one = UINT64_C(1) << shift, rest = halves & (one - 1), tolerance = 1;
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = ".";
    size_t size = 1;
    do {
        digits[size++] = (char)('0' + (10 * rest >> shift));
        rest = 10 * rest & (one - 1);
        tolerance *= 10;
    } while (rest >= tolerance && one - rest >= tolerance);
    /* The last digit is rounded, half to even. It is no 9 then, or one digit less would have done.
     */
    if (2 * rest > one || (2 * rest == one && digits[size - 1] % 2 == 1))
        digits[size - 1]++;
    text_add_uint(text, halves >> shift);
    text_add_bytes(text, digits, size);
}

static void add_any_float(Text *text, double real)
{
    /* 17 digits always read back to the same value, but would show 0.1 as 0.10000000000000001. The
     * first format that reads back is used. */
    static const char *const formats[] = { "%.15g", "%.16g", "%.17g" };
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(digits, sizeof digits, formats[i], real);
        if (i + 1 == G_N_ELEMENTS(formats) || g_ascii_strtod(digits, NULL) == real)
            break;
    }
    size_t mantissa = strcspn(digits, "e");
    text_add_bytes(text, digits, mantissa);
    if (!strchr(digits, '.'))
        text_add(text, ".0");
    if (digits[mantissa] == 'e') {
        text_add_char(text, 'e');
        text_add_int(text, strtol(digits + mantissa + 1, NULL, 10));
    }
}

void etf_add_float(Text *text, double real)
{
    if (ABS(real) < LEAST_USUAL_FLOAT || ABS(real) >= USUAL_FLOAT_LIMIT) {
        add_any_float(text, real);
        return;
    }
    if (real < 0)
        text_add_char(text, '-');
    add_usual_float(text, ABS(real));
}

static void add_decimal(Text *text, const uint8_t *bytes, size_t size)
{
    /* The least significant group comes first. Nine digits hold more than three bytes do, which
     * bounds the number of groups. */
    uint32_t groups[DECIMAL_LIMIT / 3 + 1] = { 0 };
    size_t used = 1;
    while (size-- > 0) {
        uint64_t carry = bytes[size];
        for (size_t i = 0; i < used; i++) {
            carry += (uint64_t)groups[i] << 8;
            groups[i] = (uint32_t)(carry % GROUP);
            carry /= GROUP;
        }
        if (carry > 0)
            groups[used++] = (uint32_t)carry;
    }
    text_add_uint(text, groups[--used]);
    while (used-- > 0 && !text->cut) {
        char digits[GROUP_DIGITS + 1];
        g_snprintf(digits, sizeof digits, "%09u", groups[used]);
        text_add(text, digits);
    }
}

static void add_hexadecimal(Text *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = size; i-- > 0 && !text->cut;) {
        if (i + 1 < size || bytes[i] >= 16)
            text_add_char(text, digits[bytes[i] >> 4]);
        text_add_char(text, digits[bytes[i] & 15]);
    }
}

void etf_add_bignum(Text *text, const EtfToken *bignum, const char *hex_prefix)
{
    if (bignum->data.negative)
        text_add_char(text, '-');
    if (bignum->count <= DECIMAL_LIMIT) {
        add_decimal(text, bignum->data.bytes, bignum->count);
    } else {
        text_add(text, hex_prefix);
        add_hexadecimal(text, bignum->data.bytes, bignum->count);
    }
}
