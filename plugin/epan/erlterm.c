/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/erlterm.h"

#include "epan/term_match.h"
#include "epan/term_rows.h"
#include "epan/term_tree.h"
#include "etf/term.h"

#define INFO_SIZE 200

/* Limits the tree items that one packet full of tiny terms can cause. The rest is shown as data. */
#define MOST_TERMS_IN_PACKET 2000

#define LONGEST_PREFIX 4

static int protocol = -1;
static int subtree;
static expert_field malformed_expert = EI_INIT;
static dissector_handle_t named_handle;  /* for bare terms, from Decode As and other dissectors */
static dissector_handle_t record_handle; /* for a decoded record; its data is a Request */

/* A decoded term whose tree is to be added. */
typedef struct {
    const TraceRecord *record;
    const TermBytes *source;
    int offset;     /* of the encoding in the packet's tvb */
    int length;     /* of the encoding, compressed if it is */
    bool in_record; /* the erltrace dissector asks, and not Decode As or another protocol */
} Request;

TermBytes erlterm_adopt(tvbuff_t *tvb, const uint8_t *bytes, packet_info *pinfo,
                        TraceRecord *record)
{
    return record->envelope.inflated ? adopt_inflated(tvb, pinfo, &record->envelope)
                                     : (TermBytes){ tvb, bytes };
}

/* Whether to report the term's fault here. The erltrace dissector reports a record that is cut or
 * too large. */
static bool is_malformed(const Request *request)
{
    const TraceRecord *record = request->record;
    return record->status != ETF_OK && !(record->cut && record->status == ETF_TRUNCATED) &&
           !(record->status == ETF_TOO_LARGE && request->in_record);
}

static void add_fault(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, const Request *request)
{
    const TraceRecord *record = request->record;
    const TermBytes *source = request->source;
    int offset = record->fault ? term_offset(source, record->fault) : request->offset;
    bool inflated = record->fault && source->tvb != tvb;
    proto_tree_add_expert_format(tree, pinfo, &malformed_expert, inflated ? source->tvb : tvb,
                                 offset, 0, "Malformed term at offset %d of the %s: %s", offset,
                                 inflated ? "inflated term" : "record",
                                 etf_status_text(record->status));
}

static int dissect_request(tvbuff_t *tvb, packet_info *pinfo, proto_tree *parent, void *data)
{
    const Request *request = data;
    const TraceRecord *record = request->record;
    proto_tree *tree = NULL;
    proto_item *item =
        proto_tree_add_item(parent, protocol, tvb, request->offset, request->length, ENC_NA);
    if (is_wanted(parent, protocol)) {
        tree = proto_item_add_subtree(item, subtree);
        if (request->source->tvb != tvb) {
            proto_tree_add_item(tree, term_fields[TERM_TYPE], tvb, request->offset + 1, 1, ENC_NA);
            proto_tree_add_item(tree, term_fields[TERM_INFLATED_SIZE], tvb, request->offset + 2, 4,
                                ENC_BIG_ENDIAN);
        }
        EtfStyle style = erlterm_style((EtfAtom){ 0 });
        term_tree_add(tree, pinfo, request->source,
                      record->event.kind == EVENT_NONE ? NULL : &record->event,
                      record->envelope.term, &style);
        term_match_add(tree, request->source, record->envelope.term);
    }
    if (is_malformed(request))
        add_fault(tvb, pinfo, tree, request);
    return (int)tvb_captured_length(tvb);
}

void erlterm_dissect_record(tvbuff_t *tvb, int offset, packet_info *pinfo, proto_tree *tree,
                            const TraceRecord *record, const TermBytes *source, bool needs_layer)
{
    Request request = { record, source, offset, tvb_captured_length_remaining(tvb, offset), true };
    if (tree || needs_layer || is_malformed(&request))
        call_dissector_only(record_handle, tvb, pinfo, tree, &request);
}

/* The first fault of the term that these bytes start with. More may follow the term. */
static EtfStatus check_term(const uint8_t *bytes, int size, bool *fills_all)
{
    TraceRecord record;
    trace_record_decode_term(&record, bytes, (size_t)size);
    trace_record_clear(&record);
    *fills_all = record.status == ETF_OK;
    return record.status == ETF_TRAILING_BYTES ? ETF_OK : record.status;
}

/* How well the bytes agree with a prefix of some size, from worst to best. */
typedef enum {
    FIT_NONE,
    FIT_VERSION_BYTE, /* that is in its place, but what follows is malformed */
    FIT_SO_FAR,       /* the term goes on in the next segment */
    FIT_BARE_TERM,    /* a whole term, with no prefix to confirm it */
    FIT_LENGTH,       /* a whole term of just the length that the prefix states */
} Fit;

static int64_t stated_length(const uint8_t *bytes, int prefix)
{
    int64_t stated = 0;
    for (int i = 0; i < prefix; i++)
        stated = stated << 8 | bytes[i];
    return stated;
}

static Fit fit_of_prefix(const uint8_t *bytes, int size, int prefix)
{
    if (prefix >= size || bytes[prefix] != ETF_VERSION)
        return FIT_NONE;
    int64_t stated = stated_length(bytes, prefix), available = size - prefix;
    bool fills_all, is_all_here = prefix > 0 && stated <= available;
    EtfStatus status =
        check_term(bytes + prefix, (int)(is_all_here ? stated : available), &fills_all);
    if (is_all_here)
        return fills_all ? FIT_LENGTH : FIT_VERSION_BYTE;
    if (status == ETF_TRUNCATED)
        return FIT_SO_FAR;
    return status == ETF_OK && prefix == 0 ? FIT_BARE_TERM : FIT_VERSION_BYTE;
}

/* gen_tcp's {packet, N} puts a length of 1, 2 or 4 bytes before each term. */
static const int prefix_sizes[] = { 0, 4, 2, 1 };

/* A length or a term can hold the version byte's value too, so this tries each size. Returns the
 * size of the prefix: 0 if there is none, or -1 if no term starts here. */
static int length_prefix(const uint8_t *bytes, int size)
{
    Fit best = FIT_NONE;
    int prefix = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(prefix_sizes); i++) {
        Fit fit = fit_of_prefix(bytes, size, prefix_sizes[i]);
        if (fit > best) {
            best = fit;
            prefix = prefix_sizes[i];
        }
    }
    return prefix;
}

/* What to ask TCP for. Each answer is parsed from its start, so asking for one segment at a time
 * takes quadratic time. Yet only an exact number will do in its place: Wireshark shows terms twice,
 * or not at all, if it is asked again in the middle of a segment. So the bytes must agree with just
 * one prefix, and be enough to judge them all. */
static uint32_t bytes_to_ask_for(const uint8_t *bytes, int size, int prefix)
{
    int64_t missing = prefix + stated_length(bytes, prefix) - size;
    bool is_exact =
        prefix > 0 && size > LONGEST_PREFIX && missing > 0 && missing < DESEGMENT_UNTIL_FIN;
    for (size_t i = 0; is_exact && i < G_N_ELEMENTS(prefix_sizes); i++)
        is_exact =
            prefix_sizes[i] == prefix || fit_of_prefix(bytes, size, prefix_sizes[i]) != FIT_SO_FAR;
    return is_exact ? (uint32_t)missing : DESEGMENT_ONE_MORE_SEGMENT;
}

static void add_info(packet_info *pinfo, EtfTerm term)
{
    TEXT_ON_STACK(info, INFO_SIZE);
    EtfStyle style = erlterm_style((EtfAtom){ 0 });
    etf_print(&info, term, &style);
    col_append_sep_str(pinfo->cinfo, COL_INFO, " ", text_string(&info));
}

/* Dissects the term at `offset` and returns the length of its encoding. Returns 0, with nothing
 * added, if the rest of it is in the next segment. */
static int dissect_one(tvbuff_t *tvb, const uint8_t *bytes, int offset, packet_info *pinfo,
                       proto_tree *tree)
{
    TraceRecord record = { 0 };
    int length = tvb_captured_length_remaining(tvb, offset);
    trace_record_decode_term(&record, bytes + offset, (size_t)length);
    if (record.status == ETF_TRUNCATED && pinfo->can_desegment) {
        trace_record_clear(&record);
        return 0;
    }
    TermBytes source = erlterm_adopt(tvb, bytes, pinfo, &record);
    /* Here, bytes after the term are no fault, since another term may follow. */
    if (record.envelope.status == ETF_TRAILING_BYTES) {
        EtfReader inflated = etf_reader(record.envelope.term);
        etf_skip_until(&inflated, 0);
        length = (int)record.envelope.compressed_size;
        record.status = inflated.status;
        record.fault = inflated.at;
    } else if (record.status == ETF_TRAILING_BYTES && source.tvb == tvb) {
        length = term_offset(&source, record.fault) - offset;
        record.status = ETF_OK;
    }
    add_info(pinfo, record.envelope.term);
    dissect_request(tvb, pinfo, tree, &(Request){ &record, &source, offset, length, false });
    return length;
}

/* For other dissectors and Decode As: one or more terms, each from its version byte on. */
static int dissect_terms(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *data _U_)
{
    int size = (int)tvb_captured_length(tvb), offset = 0;
    const uint8_t *bytes = size > 0 ? tvb_get_ptr(tvb, 0, size) : NULL;
    if (!bytes || length_prefix(bytes, size) < 0)
        return 0;
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "ErlTerm");
    col_clear(pinfo->cinfo, COL_INFO);
    for (int terms = 0; offset < size && terms < MOST_TERMS_IN_PACKET; terms++) {
        int prefix = length_prefix(bytes + offset, size - offset);
        bool cut_prefix = prefix < 0 && size - offset <= LONGEST_PREFIX && pinfo->can_desegment;
        prefix = MAX(prefix, 0);
        int length = cut_prefix ? 0 : dissect_one(tvb, bytes, offset + prefix, pinfo, tree);
        if (length == 0) {
            pinfo->desegment_offset = offset;
            pinfo->desegment_len = bytes_to_ask_for(bytes + offset, size - offset, prefix);
            return size;
        }
        offset += prefix + length;
    }
    if (offset < size)
        call_data_dissector(tvb_new_subset_remaining(tvb, offset), pinfo, tree);
    return size;
}

void erlterm_expand(void)
{
    tree_expanded_set(subtree, true);
    term_tree_expand();
}

void erlterm_register(void)
{
    static ei_register_info experts[] = {
        EXPERT(malformed_expert, "erlterm.malformed", PI_MALFORMED, PI_ERROR, "Malformed term"),
    };
    protocol = proto_register_protocol("Erlang Term", "ErlTerm", "erlterm");
    term_fields_register(protocol);
    term_tree_register(protocol);
    erlterm_register_style(protocol);
    register_subtrees(&subtree, 1);
    expert_register_field_array(expert_register_protocol(protocol), experts, G_N_ELEMENTS(experts));
    named_handle = register_dissector("erlterm", dissect_terms, protocol);
    record_handle = create_dissector_handle(dissect_request, protocol);
}

void erlterm_handoff(void)
{
    dissector_add_for_decode_as_with_preference("tcp.port", named_handle);
    dissector_add_for_decode_as_with_preference("udp.port", named_handle);
    dissector_add_string("media_type", "application/x-erlang-binary", named_handle);
}
