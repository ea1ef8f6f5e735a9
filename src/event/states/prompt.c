/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/states/prompt.h"

#include "etf/alias.h"
#include "etf/writer.h"
#include "syntax/escape.h"

bool trace_prompt_of_event(TracePrompt *prompt, EtfTerm type, EtfTerm content)
{
    /* clang-format off */
    static const struct {
        EtfAtom tag;
        bool is_pair;
        TracePromptKind kind;
    } types[] = {
        { ETF_ATOM_OF("call"),          true,  PROMPT_CALL },
        { ETF_ATOM_OF("cast"),          false, PROMPT_CAST },
        { ETF_ATOM_OF("info"),          false, PROMPT_INFO },
        { ETF_ATOM_OF("timeout"),       false, PROMPT_TIMEOUT },
        { ETF_ATOM_OF("timeout"),       true,  PROMPT_TIMEOUT },
        { ETF_ATOM_OF("state_timeout"), false, PROMPT_TIMEOUT },
        { ETF_ATOM_OF("internal"),      false, PROMPT_OWN },
        { ETF_ATOM_OF("enter"),         false, PROMPT_OWN },
    };
    /* clang-format on */
    EtfTerm pair[2] = { 0 };
    EtfAtom tag;
    if (!etf_leading_atom(type, &tag))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (etf_atom_is_ascii(tag, types[i].tag) &&
            (types[i].is_pair ? etf_tuple(type, pair, 2) : etf_is(type, ETF_ATOM))) {
            *prompt = (TracePrompt){ types[i].kind, content, pair[1] };
            return true;
        }
    }
    return false;
}

EtfTerm trace_prompt_message(const TracePrompt *prompt, GByteArray *room)
{
    static const char *const wrappers[] = { [PROMPT_CALL] = "$gen_call",
                                            [PROMPT_CAST] = "$gen_cast",
                                            [PROMPT_TIMEOUT] = "$erltrace_timeout",
                                            [PROMPT_PHOENIX] = "$erltrace_phoenix",
                                            [PROMPT_OWN] = "$erltrace_own" };
    if (prompt->kind == PROMPT_INFO)
        return prompt->content;
    g_byte_array_set_size(room, 0);
    etf_write_tuple(room, prompt->caller.start ? 3 : 2);
    etf_write_name(room, wrappers[prompt->kind]);
    etf_write_term(room, etf_alone(prompt->caller));
    etf_write_term(room, etf_alone(prompt->content));
    return (EtfTerm){ room->data, room->data + room->len };
}

/* A browser's payload has binaries for keys. */
static EtfTerm event_in_payload(EtfTerm payload)
{
    EtfReader reader = etf_reader(payload);
    EtfToken map, key;
    EtfTerm pair[2];
    if (!etf_next(&reader, &map) || map.kind != ETF_MAP)
        return (EtfTerm){ 0 };
    while (etf_split(&reader, pair, 2) == 2) {
        if (etf_match(pair[0], ETF_BINARY, &key) &&
            etf_atom_is((EtfAtom){ key.data.bytes, key.count, false }, "event"))
            return pair[1];
    }
    return (EtfTerm){ 0 };
}

static EtfTerm topic_of_struct(EtfTerm body)
{
    EtfTerm name = etf_lookup(body, "__struct__");
    if (!etf_is_atom(name, "Elixir.Phoenix.Socket.Message") &&
        !etf_is_atom(name, "Elixir.Phoenix.Socket.Broadcast"))
        return name;
    EtfTerm event = etf_lookup(body, "event");
    EtfToken text;
    bool is_of_live_view = etf_match(event, ETF_BINARY, &text) &&
                           etf_atom_is((EtfAtom){ text.data.bytes, text.count, false }, "event");
    return is_of_live_view ? event_in_payload(etf_lookup(body, "payload")) : event;
}

void trace_add_topic(Text *text, const TracePrompt *prompt)
{
    bool is_map = etf_is(prompt->content, ETF_MAP);
    EtfTerm topic = is_map ? topic_of_struct(prompt->content) : prompt->content;
    EtfToken event;
    EtfAtom tag;
    if (etf_leading_atom(topic, &tag))
        etf_add_name(text, etf_atom_as_alias(tag));
    else if ((is_map || prompt->kind == PROMPT_PHOENIX) && etf_match(topic, ETF_BINARY, &event))
        etf_add_escaped(text, etf_token_chars(&event, event.end));
}
