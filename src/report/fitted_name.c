/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/fitted_name.h"

#include "analysis/identity/namings.h"

#define TAIL_SIZE 400

/* A kind gets these columns or half of the width, even if the name then overflows. */
#define SHORTEST_KIND 10

/* A stretch of a string. */
typedef struct {
    const char *start, *end;
    bool lacks_start; /* words before it were left out, which an ellipsis shows */
} Words;

static size_t columns_of(Words words)
{
    return text_columns(words.start, (size_t)(words.end - words.start)) + words.lacks_start;
}

static Words whole(const char *string)
{
    return (Words){ string, string + strlen(string), false };
}

/* The module alone, of "Task Shop.Job.run/1", "shop:loop/1" or "fun in shop". */
static Words module_of(const char *kind)
{
    const char *space = strrchr(kind, ' '), *slash = strrchr(kind, '/');
    Words module = whole(space ? space + 1 : kind);
    module.lacks_start = space != NULL;
    if (slash && slash > module.start && g_ascii_isdigit(slash[1])) {
        const char *colon = strchr(module.start + 1, ':'), *dot = strrchr(module.start, '.');
        module.end = colon ? colon : dot ? dot : module.end;
    }
    return module;
}

/* The first word of rabbit_channel or DelegatingHandler tells the least. */
static Words without_first_word(Words name)
{
    for (const char *at = name.start + 1; at < name.end; at++) {
        if (at[-1] == '_' || (g_ascii_islower(at[-1]) && g_ascii_isupper(*at)))
            return (Words){ at, name.end, true };
    }
    return name;
}

/* The most of the kind that fits, or else its module's last part. */
static Words shortened(const char *kind, size_t room)
{
    if (columns_of(whole(kind)) <= room)
        return whole(kind);
    Words words = module_of(kind);
    const char *dot;
    while (columns_of(words) > room && g_ascii_isupper(*words.start) &&
           (dot = memchr(words.start, '.', (size_t)(words.end - words.start))))
        words.start = dot + 1;
    return words;
}

/* The detail's last words, or an address's port. It has no start if not even those fit. */
static Words end_of_detail(const char *detail, size_t room)
{
    for (Words rest = whole(detail); rest.start < rest.end; rest.start++) {
        const char *at = rest.start;
        rest.lacks_start = at > detail && at[-1] == ' ';
        if (short_name_has_joint(detail, at) && columns_of(rest) <= room)
            return rest;
    }
    return (Words){ 0 };
}

/* Of <0.499.0> and #Port<0.65>, the one number that differs. Any other stays whole. */
static void add_short_pid(Text *text, const char *pid)
{
    const char *zero = strstr(pid, "<0.");
    if (!zero) {
        text_add(text, pid);
        return;
    }
    const char *number = zero + strlen("<0.");
    bool ends_in_zero = zero == pid + (*pid == '?') && g_str_has_suffix(number, ".0>");
    text_add_bytes(text, pid, (size_t)(zero + 1 - pid));
    text_add_bytes(text, number, strlen(number) - (ends_in_zero ? strlen(".0>") : strlen(">")));
    text_add_char(text, '>');
}

static void add_detail(Text *text, const NameParts *parts, Words detail)
{
    text_add(text, *parts->kind && *detail.start ? " " : "");
    text_add(text, detail.lacks_start ? TEXT_ELLIPSIS : "");
    text_add(text, detail.start);
}

/* Adds what follows the kind. `room` is what the kind leaves if it is not to be cut. */
static void add_tail(Text *tail, const NameParts *parts, size_t room, size_t most_room)
{
    size_t detail = columns_of(whole(parts->detail)), pid = columns_of(whole(parts->pid));
    Words telling = parts->is_unique && *parts->detail && most_room > 0
                        ? end_of_detail(parts->detail, MAX(room, most_room) - 1)
                        : (Words){ 0 };
    if (detail + (detail > 0) + pid <= room) {
        add_detail(tail, parts, whole(parts->detail));
        text_add(tail, parts->pid);
    } else if (telling.start && (telling.start == parts->detail || parts->has_unique_end)) {
        add_detail(tail, parts, telling);
    } else if (pid <= room) {
        text_add(tail, parts->pid);
    } else {
        add_short_pid(tail, parts->pid);
    }
}

void report_add_fitted_name(Text *text, NameParts parts, size_t width)
{
    size_t least = columns_of(shortened(parts.kind, 0)), shortest = MIN(SHORTEST_KIND, width / 2);
    TEXT_ON_STACK(tail, TAIL_SIZE);
    add_tail(&tail, &parts, text_room_left(width, least), text_room_left(width, shortest));
    size_t room = MAX(text_room_left(width, columns_of(whole(text_string(&tail)))), shortest);
    Words kind = shortened(parts.kind, room);
    if (columns_of(kind) > room && columns_of(without_first_word(kind)) <= room)
        kind = without_first_word(kind);
    text_add(text, kind.lacks_start ? TEXT_ELLIPSIS : "");
    text_add_fitted(text, kind.start, (size_t)(kind.end - kind.start), room - kind.lacks_start);
    text_add(text, text_string(&tail));
}
