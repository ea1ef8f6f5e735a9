/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "secrets/names.h"

#include "etf/token.h"

/* docs/secrets.md lists these too. Each has at least three letters. */
/* clang-format off */
const SecretName secret_names[] = {
    { .letters = "password",     .may_be_word = true },
    { .letters = "passwd",       .may_be_word = true },
    { .letters = "passphrase",   .may_be_word = true },
    { .letters = "db_pass",      .may_be_word = true },
    { .letters = "default_pass", .may_be_word = true },
    { .letters = "secret",       .may_be_word = true },
    { .letters = "cookie",       .may_be_word = true },
    { .letters = "pass",         .is_whole = true },
    { .letters = "pwd",          .is_whole = true },
    { .letters = "password_confirmation" },
    { .letters = "password_hash" },
    { .letters = "secrets" },
    { .letters = "cookies" },
    { .letters = "credentials" },
    { .letters = "authorization" },
    { .letters = "basic_auth" },
    { .letters = "proxy_auth" },
    { .letters = "userinfo",     .is_whole = true },
    { .letters = "token" },
    { .letters = "secret_key_base" },
    { .letters = "secret_key" },
    { .letters = "api_key" },
    { .letters = "access_key" },
    { .letters = "master_key" },
    { .letters = "signing_key" },
    { .letters = "encryption_key" },
    { .letters = "signing_salt" },
    { .letters = "encryption_salt" },

    /* Private keys. The first row covers each of public_key's types, such as 'RSAPrivateKey'. */
    { .letters = "private_key" },
    { .letters = "private_key_info" },
    { .letters = "priv_key" },
    { .letters = "one_asymmetric_key" },
    { .letters = "ed_pri",   .is_whole = true },
    { .letters = "jose_jwk", .is_whole = true },

    /* The records, options and requests of ssl that hold a session's secrets. */
    { .letters = "session",              .is_whole = true, .least_size = 14 },
    { .letters = "session_data",         .is_whole = true },
    { .letters = "security_parameters",  .is_whole = true },
    { .letters = "cipher_state",         .is_whole = true },
    { .letters = "handshake_env",        .is_whole = true },
    { .letters = "ticket_data",          .is_whole = true },
    { .letters = "store_ticket",         .is_whole = true },
    { .letters = "use_ticket",           .is_whole = true },
    { .letters = "export_key_materials", .is_whole = true },
    { .letters = "keylog",               .is_whole = true },
    { .letters = "psk",                  .is_whole = true },
    { .letters = "srp_identity",         .is_whole = true },
    { .letters = "traffic_secret_0" },
    { .letters = "session_ticket" },
    { .letters = "tickets_seed" },

    /* The records and requests of RabbitMQ that hold a login. */
    { .letters = "connection.start_ok",  .is_whole = true },
    { .letters = "connection.secure_ok", .is_whole = true },
    { .letters = "amqp_params_network",  .is_whole = true },
    { .letters = "amqp_params_direct",   .is_whole = true },
    { .letters = "internal_user",        .is_whole = true },
    { .letters = "add_user",             .is_whole = true },
    { .letters = "encrypt",              .is_whole = true },
    { .letters = "decrypt",              .is_whole = true },
    { .letters = "plaintext",            .is_whole = true },
    { .letters = NULL },
};

/* One that ends with _ stands for all that start so. */
static const char *const secret_modules[] = {
    "auth", "crypto", "dist_util", "dtls_", "pubkey_", "public_key", "ssl_", "tls_", NULL,
};
/* clang-format on */

static const uint8_t *end_of(const char *text)
{
    while (*text)
        text++;
    return (const uint8_t *)text;
}

void secret_endings_add(SecretEndings *endings, const char *text)
{
    unsigned ending = secret_ending(end_of(text));
    endings->bits[ending / 8] |= (uint8_t)(1 << ending % 8);
}

void secret_endings_add_names(SecretEndings *endings)
{
    for (const SecretName *row = secret_names; row->letters; row++)
        secret_endings_add(endings, row->letters);
}

static bool fits(const SecretName *row, const uint8_t *name, size_t size)
{
    const uint8_t *first = (const uint8_t *)row->letters;
    for (const uint8_t *end = end_of(row->letters); end > first; end--) {
        while (size > 0 && (name[size - 1] == '_' || name[size - 1] == '-'))
            size--;
        if (end[-1] != '_' && (size == 0 || (name[--size] | ('a' - 'A')) != end[-1]))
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

/* Neither a sentence is a name, nor a module such as MyApp.Token. */
static bool could_be_name(const uint8_t *name, size_t size)
{
    static const char elixir[] = "Elixir.";
    if (size > LONGEST_SECRET_NAME || common_size(name, size, elixir) == sizeof elixir - 1)
        return false;
    while (size > 0 && name[size - 1] > ' ')
        size--;
    return size == 0;
}

const SecretName *secret_name_of(const uint8_t *name, size_t size)
{
    if (!could_be_name(name, size))
        return NULL;
    for (const SecretName *row = secret_names; row->letters; row++) {
        if (fits(row, name, size))
            return row;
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
    for (const char *const *module = secret_modules; *module; module++) {
        size_t common = common_size(name, size, *module);
        if (!(*module)[common] && (common == size || name[common - 1] == '_'))
            return true;
    }
    return false;
}
