/* One pass looks for the last three bytes of each name and of each form's clue. A regular
 * expression runs only where that has found one. In each, the secret is what follows \K.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "secrets/in_text.h"

#include "etf/bytes.h"

#include <string.h>

#define NAME "[ \\t]*+[\\w.-]++"
#define SPACE "[ \\t]*+"
#define QUOTE "\\\\?[\"']"
/* The value in a format string is only a directive, and the arguments need that. */
#define NO_DIRECTIVE "(?!~t?[psw])"

/* clang-format off */
static const char value_after_name[] =
    /* "password": "x", password: "x", {password, <<"x">>} and their like. */
    NAME "(?:" QUOTE SPACE "(?:=>|[:=])|(?:\">>)?" SPACE "(?:=>|[:=,]))\\s*+(?:<<|~c)?"
        "(" QUOTE ")\\K(?:(?!\\1)" NO_DIRECTIVE "\\\\?[^\\r\\n])++"
    /* A line of a header, of YAML or of an ini file. */
    "|(?<![^\\n])" NAME SPACE "(?::|=[ \\t])" SPACE "\\K(?:" NO_DIRECTIVE "[^\\x00-\\x1F])++"
    /* A variable, or a field of a form. */
    "|" NAME "(?:]|%5[Dd])?=(?![=>])\\K(?:" NO_DIRECTIVE "[^\\x00-\\x20&;\"'])++"
    /* An element of XML. */
    "|(?<=<)" NAME ">\\K[^<]++(?=</)"
    /* A password in a sentence. */
    "|" NAME "(?<=assword|asswd): (?!nil\\b)\\K(?:" NO_DIRECTIVE "[^\\x00-\\x20\"'])++"
    /* An option of a command. */
    "|" SPACE "-" NAME "[ \\t]++(?!-)\\K(?:" NO_DIRECTIVE "[^\\x00-\\x20])++";

#define KEY_LOG_LINE " [[:xdigit:]]{64} \\K[[:xdigit:]]++"
/* A literal of SQL, in which a quote is doubled or escaped. */
#define SQL_TEXT(quote) \
    "[EN]?" quote "\\K(?:" NO_DIRECTIVE "[^\\\\" quote "]|\\\\.|" quote quote ")++"
#define SQL_TEXTS "(?:" SQL_TEXT("'") "|" SQL_TEXT("\"") ")"

static const struct {
    const char *clue; /* every text of this form has it, in either case */
    const char *pattern;
} forms[] = {
    { "PRIVATE KEY",   "-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----\\K(?:[^-]++|-(?!----))++"
                       "|\\A[[:alnum:]+/=\\s]++(?=-----END [A-Z0-9 ]*PRIVATE KEY)" },
    /* A URL's password, and a token that stands in place of a web address's user. */
    { "://",           "://[^\\x00-\\x20/:@\"]*+:\\K[^\\x00-\\x20/\"]{1,255}(?=@)"
                       "|https?://\\K[\\w.~%+=-]{16,255}+(?=:?@)" },
    { "CLIENT_RANDOM", "CLIENT_RANDOM" KEY_LOG_LINE },
    { "_SECRET",       "_SECRET(?:_[0-9]+)?" KEY_LOG_LINE },
    /* The two ways to log in with AMQP. */
    { "\x05PLAIN",     "\\x05PLAIN\\x00{3}.[^\\x00]*+\\x00[^\\x00]++\\x00\\K[^\\x00-\\x1F]++" },
    { "\x08PASSWORD",  "\\x08PASSWORDS\\x00{3}.\\K[^\\x00-\\x1F]++" },
    /* A login with XMPP. */
    { "xmpp-sasl",     "<(?:auth|response)\\s[^<>]*xmpp-sasl[^<>]*+>\\K[^<]++" },
    { "initial-response", "<initial-response>\\K[^<]++" },
    /* The statements of SQL that set a password. In lower case, a bare word is taken for prose. */
    { "PASSWORD",      "(?i)PASSWORD(?:\\s++FOR\\s++[^\\s=]++\\s*+=|\\s*+[(=]|\\s)\\s*+"
                       SQL_TEXT("'") },
    { "IDENTIFIED",    "(?i:IDENTIFIED\\s++(?:WITH\\s++\\S++\\s++)?(?:BY|AS)\\s++" SQL_TEXTS ")"
                       "|IDENTIFIED BY (?!PASSWORD|RANDOM)\\K[\\w$#]++" },
};

/* A private key in DER is a sequence that starts with a version. There follows the modulus of
 * PKCS #1, the algorithm of PKCS #8, or the key itself on an elliptic curve. */
static const char key_in_der[] =
    "\\x30(?:[\\x00-\\x7F]|\\x81.|\\x82..)\\x02\\x01[\\x00\\x01]"
    "(?:\\x02[\\x81\\x82]|\\x30.\\x06|\\x04[\\x20\\x30\\x42])\\K.++";
/* clang-format on */

#define DER_SEQUENCE 0x30
#define SHORTEST_DER_KEY 40

typedef struct {
    SecretEndings endings;  /* of the names and the clues */
    SecretEndings of_clues; /* of the clues alone */
    GRegex *value, *der, *forms[G_N_ELEMENTS(forms)];
} Patterns;

static GRegex *compile(const char *pattern, GRegexCompileFlags flags)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL | flags, 0, NULL);
}

/* The patterns are compiled once, and stay until the program ends. */
static const Patterns *patterns(void)
{
    static Patterns all;
    if (all.value)
        return &all;
    all.value = compile(value_after_name, G_REGEX_ANCHORED);
    all.der = compile(key_in_der, G_REGEX_ANCHORED);
    secret_endings_add_names(&all.endings);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        all.forms[i] = compile(forms[i].pattern, 0);
        secret_endings_add(&all.endings, forms[i].clue, strlen(forms[i].clue));
        secret_endings_add(&all.of_clues, forms[i].clue, strlen(forms[i].clue));
    }
    return &all;
}

typedef struct {
    const uint8_t *text;
    size_t size;
    GArray *found;
} Search;

/* Returns the offset after the secret, or 0 if there is none. If the library gives up, as it does
 * on a match of many megabytes, all the rest is taken for one. */
static size_t find_match(const Search *search, const GRegex *pattern, size_t from)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) failure = NULL;
    int start = (int)from, end = (int)search->size;
    if (g_regex_match_full(pattern, (const char *)search->text, end, start, 0, &match, &failure))
        g_match_info_fetch_pos(match, 0, &start, &end);
    else if (!failure || start == end)
        return 0;
    Secret secret = { search->text + start, search->text + end, false };
    g_array_append_val(search->found, secret);
    return (size_t)end;
}

static bool is_of_name(uint8_t byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '-' || byte == '.';
}

/* Takes the offset at which a name may end, and returns as find_match does. */
static size_t find_value(const Search *search, size_t end)
{
    const uint8_t *text = search->text;
    size_t start = end;
    if (end == search->size || is_of_name(text[end]))
        return 0;
    while (start > 0 && end - start < LONGEST_SECRET_NAME && is_of_name(text[start - 1]))
        start--;
    /* Only an option has its value as the next word. This spares the words of a sentence. */
    if (text[end] == ' ' && end + 1 < search->size && g_ascii_isalnum(text[end + 1]) &&
        text[start] != '-')
        return 0;
    const SecretName *name = secret_name_of(text + start, end - start);
    if (!name || name->least_size > 0)
        return 0;
    while (start > 0 && (text[start - 1] == ' ' || text[start - 1] == '\t'))
        start--;
    return find_match(search, patterns()->value, start);
}

/* A bit for each form whose clue ends at this offset. */
static unsigned clues_before(const uint8_t *text, size_t end)
{
    unsigned clues = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        size_t size = strlen(forms[i].clue);
        if (size <= end &&
            g_ascii_strncasecmp((const char *)text + end - size, forms[i].clue, size) == 0)
            clues |= 1u << i;
    }
    return clues;
}

static void find_cookie(const Search *search, const char *cookie)
{
    size_t size = strlen(cookie);
    if (!bytes_contain(search->text, search->size, cookie, size))
        return;
    for (const uint8_t *at = search->text; at + size <= search->text + search->size; at++) {
        Secret secret = { at, at + size, false };
        if (memcmp(at, cookie, size) == 0)
            g_array_append_val(search->found, secret);
    }
}

void secrets_find_in_text(const Secrets *secrets, const uint8_t *text, size_t size, GArray *found)
{
    const Patterns *all = patterns();
    const Search search = { text, size, found };
    const GPtrArray *cookies = secrets_distinct_cookies(secrets);
    unsigned clues = 0;
    size_t hidden_until = 0;
    for (guint i = 0; i < cookies->len; i++)
        find_cookie(&search, cookies->pdata[i]);
    if (size >= SHORTEST_DER_KEY && text[0] == DER_SEQUENCE && find_match(&search, all->der, 0))
        return;
    for (size_t end = 3; end <= size; end++) {
        unsigned ending = secret_ending(text + end);
        if (G_LIKELY(!secret_endings_have(&all->endings, ending)))
            continue;
        if (secret_endings_have(&all->of_clues, ending))
            clues |= clues_before(text, end);
        if (end > hidden_until)
            hidden_until = find_value(&search, end);
    }
    for (size_t i = 0; clues >> i; i++) {
        for (size_t from = 0; clues >> i & 1 && (from = find_match(&search, all->forms[i], from));)
            continue;
    }
}

static int compare_starts(gconstpointer left, gconstpointer right)
{
    const Secret *one = left, *other = right;
    return (one->start > other->start) - (one->start < other->start);
}

void secrets_put_in_order(GArray *found)
{
    Secret *all = &g_array_index(found, Secret, 0), *last = all;
    g_array_sort(found, compare_starts);
    for (const Secret *next = all + 1; next < all + found->len; next++) {
        if (next->start < last->end)
            last->end = MAX(last->end, next->end);
        else
            *++last = *next;
    }
    g_array_set_size(found, (guint)(last - all) + 1);
}
