/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/languages.h"

#include "analysis/storage/rows.h"
#include "etf/alias.h"
#include "etf/term.h"

/* A record's parties, function and outer terms are at its start. */
#define MOST_BYTES_SEARCHED 512

typedef struct {
    bool is_seen, is_active, is_elixir;
} Speaker;

typedef struct {
    int64_t all, of_elixir;
} Census;

struct LanguageTracker {
    const Basics *basics;
    Rows speakers;
    Census seen;
    Census active; /* those that did something, and were not only listed or sampled */
};

ROW_ACCESSORS(LanguageTracker, speakers, ProcessId, Speaker, speaker_at, edit_speaker);

LanguageTracker *languages_new(const Basics *basics)
{
    LanguageTracker *tracker = g_new(LanguageTracker, 1);
    *tracker = (LanguageTracker){ .basics = basics };
    return tracker;
}

void languages_free(LanguageTracker *tracker)
{
    rows_clear(&tracker->speakers);
    g_free(tracker);
}

/* To look for the first letter is much faster than to read every token. An atom's characters start
 * two or three bytes after its tag. */
static bool names_elixir_module(EtfTerm term)
{
    size_t size = MIN(etf_size(term), MOST_BYTES_SEARCHED);
    for (size_t at = 3; at < size; at++) {
        const uint8_t *letter = memchr(term.start + at, 'E', size - at);
        if (!letter)
            break;
        at = (size_t)(letter - term.start);
        for (const uint8_t *tag = letter - 3; tag < letter - 1; tag++) {
            EtfToken name;
            if (etf_match((EtfTerm){ tag, term.end }, ETF_ATOM, &name) &&
                name.atom.bytes == letter && etf_is_elixir_module(name.atom))
                return true;
        }
    }
    return false;
}

static void count(LanguageTracker *tracker, const Speaker *speaker, int change)
{
    tracker->seen.all += change * speaker->is_seen;
    tracker->seen.of_elixir += change * speaker->is_elixir;
    tracker->active.all += change * speaker->is_active;
    tracker->active.of_elixir += change * (speaker->is_active && speaker->is_elixir);
}

void languages_track(LanguageTracker *tracker, const Event *event, EtfTerm term)
{
    if (!event->process || namings_is_port(tracker->basics->namings, event->who))
        return;
    Speaker *speaker = edit_speaker(tracker, event->process);
    count(tracker, speaker, -1);
    speaker->is_seen = true;
    speaker->is_active |= !trace_action_is_look(event->seen->action);
    speaker->is_elixir = speaker->is_elixir || names_elixir_module(term);
    count(tracker, speaker, 1);
}

static bool has_share(Census census, int one_in)
{
    return census.of_elixir > 0 && census.of_elixir * one_in >= census.all;
}

/* An Erlang server with Elixir loaded has a few such processes among hundreds. A small program in
 * Elixir has as few among OTP's own, but those are idle. */
bool languages_is_elixir(const LanguageTracker *tracker)
{
    return has_share(tracker->seen, 10) || has_share(tracker->active, 2);
}
