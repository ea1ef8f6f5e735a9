/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "secrets/names.h"

#include "etf/alias.h"
#include "etf/token.h"

#define NAME(text) .letters = (text), .size = sizeof(text) - 1

/* docs/secrets.md lists these too. Each has at least three letters. */
/* clang-format off */
const SecretName secret_names[] = {
    { NAME("password"),     .may_be_word = true },
    { NAME("passwd"),       .may_be_word = true },
    { NAME("passphrase"),   .may_be_word = true },
    { NAME("db_pass"),      .may_be_word = true },
    { NAME("default_pass"), .may_be_word = true },
    { NAME("secret"),       .may_be_word = true },
    { NAME("cookie"),       .may_be_word = true },
    { NAME("pass"),         .is_whole = true },
    { NAME("pwd"),          .is_whole = true },
    { NAME("password_confirmation") },
    { NAME("password_hash") },
    { NAME("passwords") },
    { NAME("secrets") },
    { NAME("cookies") },
    { NAME("credentials") },
    { NAME("authorization") },
    { NAME("basic_auth") },
    { NAME("proxy_auth") },
    { NAME("userinfo"),     .is_whole = true },
    { NAME("authority"),    .is_whole = true },
    { NAME("token") },
    { NAME("secret_key_base") },
    { NAME("secret_key") },
    { NAME("api_key") },
    { NAME("api_keys") },
    { NAME("access_key") },
    { NAME("master_key") },
    { NAME("signing_key") },
    { NAME("encryption_key") },
    { NAME("signing_salt") },
    { NAME("encryption_salt") },

    /* Private keys. The first row covers each of public_key's types, such as 'RSAPrivateKey'. */
    { NAME("private_key") },
    { NAME("private_key_info") },
    { NAME("priv_key") },
    { NAME("one_asymmetric_key") },
    { NAME("ed_pri"),   .is_whole = true },
    { NAME("jose_jwk"), .is_whole = true },

    /* The records, options and requests of ssl that hold a session's secrets. */
    { NAME("session"),              .is_whole = true, .least_size = 14 },
    { NAME("session_data"),         .is_whole = true },
    { NAME("security_parameters"),  .is_whole = true },
    { NAME("cipher_state"),         .is_whole = true },
    { NAME("handshake_env"),        .is_whole = true },
    { NAME("ticket_data"),          .is_whole = true },
    { NAME("store_ticket"),         .is_whole = true },
    { NAME("use_ticket"),           .is_whole = true },
    { NAME("export_key_materials"), .is_whole = true },
    { NAME("keylog"),               .is_whole = true },
    { NAME("psk"),                  .is_whole = true },
    { NAME("srp_identity"),         .is_whole = true },
    { NAME("traffic_secret_0") },
    { NAME("session_ticket") },
    { NAME("tickets_seed") },

    /* The records of httpc have fields for a URL's user and for two headers. */
    { NAME("request"),        .is_whole = true, .least_size = 21, .only = 1 << 13 },
    { NAME("http_request_h"), .is_whole = true, .least_size = 40, .only = 1 << 14 | 1 << 24 },

    /* The records and requests of RabbitMQ that hold a login. */
    { NAME("connection.start_ok"),  .is_whole = true },
    { NAME("connection.secure_ok"), .is_whole = true },
    { NAME("amqp_params_network"),  .is_whole = true },
    { NAME("amqp_params_direct"),   .is_whole = true },
    { NAME("internal_user"),        .is_whole = true },
    { NAME("add_user"),             .is_whole = true },
    { NAME("encrypt"),              .is_whole = true },
    { NAME("decrypt"),              .is_whole = true },
    { NAME("plaintext"),            .is_whole = true },

    /* The records of ejabberd that hold a login. */
    { NAME("sasl_auth"),     .is_whole = true },
    { NAME("sasl_response"), .is_whole = true },
    { .letters = NULL },
};

/* Under a name such as missing_secret or get_cookie, an atom or a number says which is meant or what
 * is wrong with it. A text may still be the secret that was refused. */
static const char *const mentions[] = {
    "bad_", "empty_", "expired_", "get_", "invalid_", "missing_", "no_", "unknown_", "wrong_", NULL,
};
static const SecretName mention = { NAME("") };

static const char *const secret_modules[] = {
    "auth", "crypto", "dist_util", "dtls_", "pubkey_", "public_key", "ssl_", "tls_", NULL,
};
/* clang-format on */

void secret_endings_add(SecretEndings *endings, const char *text, size_t size)
{
    unsigned ending = secret_ending((const uint8_t *)text + size);
    endings->bits[ending / 8] |= (uint8_t)(1 << ending % 8);
}

void secret_endings_add_names(SecretEndings *endings)
{
    for (const SecretName *row = secret_names; row->letters; row++)
        secret_endings_add(endings, row->letters, row->size);
}

/* This leaves digits and dots as they are. */
static char in_lower_case(uint8_t letter)
{
    return (char)(letter | ('a' - 'A'));
}

static bool fits(const SecretName *row, const uint8_t *name, size_t size)
{
    for (size_t left = row->size; left > 0; left--) {
        char letter = row->letters[left - 1];
        while (size > 0 && (name[size - 1] == '_' || name[size - 1] == '-'))
            size--;
        if (letter != '_' && (size == 0 || in_lower_case(name[--size]) != letter))
            return false;
    }
    return size == 0 || !row->is_whole;
}

/* The number of bytes at the start of a name that the text has too. */
static size_t common_size(const uint8_t *name, size_t size, const char *text)
{
    size_t common = 0;
    while (common < size && text[common] && name[common] == (uint8_t)text[common])
        common++;
    return common;
}

/* An entry that ends with _ stands for all names that start so. */
static bool is_listed(const char *const *list, const uint8_t *name, size_t size)
{
    for (; *list; list++) {
        size_t common = common_size(name, size, *list);
        if (!(*list)[common] && (common == size || name[common - 1] == '_'))
            return true;
    }
    return false;
}

/* Neither a sentence is a name, nor a module such as MyApp.Token. */
static bool could_be_name(const uint8_t *name, size_t size)
{
    if (common_size(name, size, ETF_ALIAS_PREFIX) == ETF_ALIAS_PREFIX_SIZE)
        return false;
    while (size > 0 && name[size - 1] > ' ')
        size--;
    return size == 0;
}

const SecretName *secret_name_of(const uint8_t *name, size_t size)
{
    if (size == 0 || size > LONGEST_SECRET_NAME)
        return NULL;
    char last = in_lower_case(name[size - 1]);
    for (const SecretName *row = secret_names; row->letters; row++) {
        if (row->letters[row->size - 1] == last && fits(row, name, size))
            return !could_be_name(name, size)        ? NULL
                   : is_listed(mentions, name, size) ? &mention
                                                     : row;
    }
    return NULL;
}

const SecretName *secret_name_of_leaf(const uint8_t *start, const uint8_t *end)
{
    static const uint8_t head_sizes[256] = {
        [TAG_SMALL_ATOM_EXT] = 2, [TAG_SMALL_ATOM_UTF8_EXT] = 2, [TAG_ATOM_EXT] = 3,
        [TAG_ATOM_UTF8_EXT] = 3,  [TAG_STRING_EXT] = 3,          [TAG_BINARY_EXT] = 5,
    };
    const uint8_t *name = start + head_sizes[*start];
    return name > start ? secret_name_of(name, (size_t)(end - name)) : NULL;
}

bool secret_is_module(const uint8_t *name, size_t size)
{
    return is_listed(secret_modules, name, size);
}
