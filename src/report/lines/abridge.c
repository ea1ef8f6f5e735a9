/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/abridge.h"

#include "etf/bytes.h"
#include "event/log_text.h"
#include "report/mentions.h"

/* What stays of the structure when it gives way, so that a text starts within a narrow column. */
#define HEAD_SIZE 56

/* A text is known to start in a line by this many of its bytes. */
#define OPENING_SIZE 24

/* The most bytes that are shown on each side of a sought text. */
#define CONTEXT_SIZE 24

/* What to do with a line that is too long. Each overrides those before it. */
typedef enum {
    PLAN_CUT,      /* its texts all come before the cut */
    PLAN_RUN_ON,   /* it goes on as it is, since that shows them */
    PLAN_LIST,     /* it is cut, and the missing texts follow */
    PLAN_GIVE_WAY, /* it is cut to its head, and the missing texts follow */
} Plan;

static size_t head_size(size_t size)
{
    return MIN(HEAD_SIZE, size / 2);
}

static Plan plan_for_text(Text *line, size_t size, const char *text, Rank rank)
{
    char opening[OPENING_SIZE + 1];
    size_t length = g_strlcpy(opening, text, sizeof opening);
    const char *at = strstr(text_string(line), opening);
    size_t start = at ? (size_t)(at - line->data) : SIZE_MAX;
    if (at && start + length <= size)
        return PLAN_CUT;
    if (rank <= RANK_BODY && start > head_size(size))
        return PLAN_GIVE_WAY;
    return start < size || (at && !line->cut) ? PLAN_RUN_ON : PLAN_LIST;
}

static Plan plan_for(Text *line, size_t size, const RankedTexts *texts)
{
    Plan plan = PLAN_CUT;
    for (Rank rank = 0; rank < RANK_COUNT; rank++) {
        const char *text = NULL;
        Plan most = rank <= RANK_BODY ? PLAN_GIVE_WAY : PLAN_LIST;
        while (plan < most && (text = ranked_texts_next(texts, rank, text))) {
            Plan needed = plan_for_text(line, size, text, rank);
            plan = MAX(plan, needed);
        }
    }
    return plan;
}

/* Cuts a line that is longer than `size`, and leaves it open for more. */
static void shorten(Text *line, size_t size)
{
    size_t whole_room =
        line->cut ? line->length - strlen(TEXT_ELLIPSIS) : line->length + line->room;
    while (size > 0 && (line->data[size] & 0xC0) == 0x80)
        size--;
    *line = (Text){ .data = line->data, .length = size, .room = text_room_left(whole_room, size) };
    text_add(line, TEXT_ELLIPSIS);
}

/* The last place up to `most` where the line can end without splitting a name or a text. */
static size_t last_joint(const Text *line, size_t most)
{
    size_t joint = 0;
    char quote = 0;
    for (size_t i = 0; i < MIN(most, line->length); i++) {
        char byte = line->data[i];
        if (quote && byte == '\\')
            i++;
        else if (quote ? byte == quote : byte == '"' || byte == '\'')
            quote = quote ? 0 : byte;
        else if (!quote && (byte == ',' || byte == ' ' || byte == '(' || byte == '['))
            joint = i + 1;
    }
    return joint;
}

/* A long text leaves a third of the room to those after it. */
static void add_missing(Text *line, const RankedTexts *texts)
{
    size_t to_come = 0;
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        to_come += texts->ranks[rank].length;
    for (Rank rank = 0; rank < RANK_COUNT; rank++) {
        for (const char *text = NULL; (text = ranked_texts_next(texts, rank, text));) {
            size_t size = strlen(text);
            to_come -= size + 1;
            if (bytes_contain((const uint8_t *)line->data, line->length, text + 1, size - 2))
                continue;
            if (line->room <= MIN(size, OPENING_SIZE)) {
                text_add(line, " " TEXT_ELLIPSIS);
                return;
            }
            if (line->length > 0 && line->data[line->length - 1] != ' ')
                text_add_char(line, ' ');
            size_t share = line->room - (to_come ? MIN(to_come + TEXT_RESERVE, line->room / 3) : 0);
            Text part = text_part(line, size > 3 * OPENING_SIZE ? share : line->room);
            text_add_bytes(&part, text, size);
            text_join(line, &part);
        }
    }
}

void report_abridge(Text *line, size_t size, EtfTerm term)
{
    if (line->length <= size)
        return;
    RankedTexts texts;
    ranked_texts_gather(&texts, term);
    Plan plan = plan_for(line, size, &texts);
    if (plan == PLAN_CUT) {
        shorten(line, size);
    } else if (plan != PLAN_RUN_ON) {
        shorten(line, last_joint(line, plan == PLAN_GIVE_WAY ? head_size(size) : size));
        add_missing(line, &texts);
    }
}

void report_add_texts(Text *line, EtfTerm term)
{
    RankedTexts texts;
    ranked_texts_gather(&texts, term);
    add_missing(line, &texts);
}

typedef struct {
    const char *sought;
    size_t context;
    Text *place;
} Search;

static bool add_place(void *data, const char *spelling)
{
    const Search *search = data;
    const char *found = strstr(spelling, search->sought);
    if (!found)
        return false;
    const char *start = found - MIN((size_t)(found - spelling), search->context);
    while (start < found && (*start & 0xC0) == 0x80)
        start++;
    if (start > spelling)
        text_add(search->place, TEXT_ELLIPSIS);
    Text words = text_part(search->place,
                           (size_t)(found - start) + strlen(search->sought) + search->context);
    trace_add_line(&words,
                   (EtfTerm){ (const uint8_t *)start, (const uint8_t *)strchr(found, '\0') });
    text_join(search->place, &words);
    return true;
}

void report_add_sought(Text *line, size_t width, const TraceRecord *record, const char *sought)
{
    TEXT_ON_STACK(place, ABRIDGED_SIZE);
    if (strstr(text_string(line), sought))
        return;
    size_t spare = text_room_left(width, strlen(sought));
    Search search = { sought, MIN(CONTEXT_SIZE, spare / 4), &place };
    if (!mentions_of_record(record, add_place, &search))
        return;
    size_t needed = text_columns(place.data, place.length) + 1;
    if (line->length > 0 && text_columns(line->data, line->length) + needed > width)
        shorten(line, last_joint(line, MIN(line->length - 1, text_room_left(width, needed + 1))));
    text_add_char(line, ' ');
    text_add_bytes(line, place.data, place.length);
}
