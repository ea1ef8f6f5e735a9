"""Socket data in traces that are built here, each with one trap."""
import re
import struct

import pytest

from events import A, B, C, receive, send
from shark import DATA, DESTINATION, INFO, SOURCE, dissect, erltrace, matching, tshark
from terms import cons, drop, event, pid, port, ref, string, term_to_binary

P, Q = port(1), port(2)
SERVER, SENDER = pid(11), pid(12)
TLS = ("sslsocket", ("gen_tcp", P, "tls_connection", "undefined"), [SERVER, SENDER])
HERE, THERE = (10, 0, 0, 1), (10, 0, 0, 2)


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: shop\r\n\r\n".encode()


def response(status, body=b"", length=None):
    return f"HTTP/1.1 {status} X\r\nContent-Length: {length or len(body)}\r\n\r\n".encode() + body


def read(data, socket=P, who=A):
    return receive(who, ("ssl" if socket is TLS else "tcp", socket, data))


def wrote(data, socket=P, who=A):
    return who, "wrote", socket, data


def facts(socket=P, who=A, **known):
    return who, "socket", socket, list(known.items())


def asks(request, server, number):
    return send(A, ("$gen_call", (A, ref(number)), request), server)


@pytest.fixture
def trace(write):
    return lambda *events: write(
        *(item if isinstance(item, bytes) else event(*item, at=at) for at, item in enumerate(events))
    )


def column(path, field, *options):
    return [frame.one(field) for frame in dissect(path, field, options=options).values()]


@pytest.mark.parametrize("passes", [[], ["-2"]])
def test_after_a_loss_decoding_picks_up_at_the_next_message(trace, passes):
    path = trace(
        read(get("/a")),
        wrote(response(200, b"part", length=5000)),
        drop(3),
        wrote(b"the rest of the body"),
        read(get("/b")),
        wrote(response(500)),
    )
    frames = dissect(path, "socket.gap", "socket.skipped", "http.request.uri", "http.response.code", options=passes)
    assert [number for number, frame in frames.items() if frame["socket.gap"] or frame["socket.skipped"]] == [4]
    assert frames[4]["socket.gap"] and frames[4]["socket.skipped"]
    assert (frames[5]["http.request.uri"], frames[6]["http.response.code"]) == (["/b"], ["500"])


@pytest.mark.parametrize("missing", [("sendfile", 5000), ("$erltrace_too_large", 5000)])
def test_a_body_that_was_not_recorded_swallows_nothing(analyse, missing):
    events = [read(get("/a")), wrote(response(200, length=5000)), wrote(missing), read(get("/b")), wrote(response(404))]
    assert analyse(events, "http.response.code")[-1] == 404


def test_a_start_inside_a_message_is_said_and_skipped(trace):
    ready, query = b"Z\0\0\0\5I", b"Q\0\0\0\x0dSELECT 1\0"
    path = trace(facts(remote=(THERE, 5432)), read(b"D\x7f\0\0 a row's tail"), wrote(query), read(ready))
    frames = dissect(path, "socket.mid_stream", "socket.skipped", "pgsql.query", "pgsql.status")
    assert frames[2]["socket.mid_stream"] and frames[2]["socket.skipped"]
    assert (frames[3]["pgsql.query"], frames[4]["pgsql.status"]) == (["SELECT 1"], [str(ord("I"))])


def test_an_open_connection_on_an_unusual_port_is_known_by_its_frames(trace):
    heartbeat, query = b"\x08\0\0\0\0\0\0\xce", b"Q\0\0\0\x0dSELECT 1\0"
    assert matching(trace(wrote(query), read(heartbeat, Q)), 'pgsql.query == "SELECT 1" || amqp.type == 8') == [1, 2]


def test_clear_text_on_the_ports_of_tls_is_not_taken_for_it(trace):
    path = trace(
        facts(TLS, local=(HERE, 443), remote=(THERE, 40000), new="true"),
        read(b"GET /spl", TLS),
        read(b"it HTTP/1.1\r\n\r\n", TLS),
        facts(Q, remote=(THERE, 993), new="true"),
        read(b"* OK ready\r\n", Q),
    )
    frames = dissect(path, "frame.protocols", "http.request.uri")
    assert frames[3]["http.request.uri"] == ["/split"] and frames[5].one("frame.protocols").endswith(":tcp:imap")


def test_tls_that_begins_on_a_plain_socket_goes_on_in_clear(trace):
    hello = b"\x16\3\1\0\5\1\0\0\1\0"
    startup = b"\0\3\0\0user\0me\0\0"
    path = trace(
        facts(local=(HERE, 40000), remote=(THERE, 5432), new="true"),
        wrote(struct.pack(">II", 8, 80877103)),
        read(b"S"),
        wrote(hello),
        wrote(struct.pack(">I", 4 + len(startup)) + startup, TLS),
    )
    frames = dissect(path, "socket.ciphertext", "pgsql.parameter_value", "socket.remote", "frame.protocols")
    assert frames[4]["socket.ciphertext"] and "tcp" not in frames[4].one("frame.protocols")
    assert (frames[5]["pgsql.parameter_value"], frames[5]["socket.remote"]) == (["me"], ["10.0.0.2:5432"])


@pytest.mark.parametrize("passes", [[], ["-2"]])
@pytest.mark.parametrize("end", [facts(closed="true"), (A, "exit", "normal"), (P, "closed", "normal")])
def test_a_body_that_lasts_until_the_close_is_completed_by_it(trace, end, passes):
    path = trace(read(get("/a")), wrote(b"HTTP/1.0 200 X\r\nContent-Type: text/plain\r\n\r\nab"), wrote(b"cd"), end)
    assert matching(path, 'http.file_data == "abcd"', *passes) == [4]


def test_any_other_close_stays_a_row_about_its_process(trace):
    assert matching(trace(read(get("/a")), wrote(response(200)), receive(A, ("tcp_closed", P))), "tcp") == [1, 2]


def test_bytes_count_once_though_equal_ones_follow_and_the_owner_lags(analyse):
    message = ("tcp", P, b"ping\n")
    events = [send(P, message, A)] * 40 + [receive(A, message)] * 40
    sizes, originals = analyse(events, "socket.bytes", "socket.data_in")
    assert sizes == [5] * 40 + [None] * 40 and originals[40:] == list(range(1, 41))


def test_a_writer_that_only_the_port_shows_is_not_missed(analyse):
    events = [(A, "call", ("gen_tcp", "send", [P, [b"o", string("ne")]])), receive(P, (A, ("command", b"one")))]
    events += [receive(P, (B, ("command", b"three")))]
    assert analyse(events, "socket.bytes") == [3, None, 5]


def test_what_only_looks_like_socket_data_is_left_alone(trace):
    passed_on = ("tcp", P, get("/a"))
    path = trace(
        send(A, passed_on, B),
        receive(B, passed_on),
        receive(Q, (A, ("command", get("/to_a_program")))),
        receive(A, (Q, ("data", get("/from_a_program")))),
        receive(A, ("tcp", "no_socket", get("/a"))),
        receive(A, (ref(1), ("ok", get("/a")))),
    )
    assert matching(path, "erltrace.socket || tcp") == []


def test_a_socket_s_routine_is_noise_but_not_its_errors_or_a_server_that_looks_like_one(analyse):
    events = [wrote(b"x"), receive(A, ("inet_reply", P, "ok")), receive(A, ("inet_reply", P, ("error", "closed")))]
    events += [receive(A, ("inet_async", P, 1, ("error", "timeout")))]
    events += [asks(("recv", 1, 5000), B, 1), receive(A, (ref(1), ("ok", ("job", 7))))]
    assert analyse(events, "noise", "socket") == [[None, "socket", None, None, None, None], [1, 1, 1, 1, None, None]]


@pytest.mark.parametrize(
    "failure",
    [
        receive(A, ("inet_reply", P, ("error", "closed"))),
        receive(A, ("inet_reply", P, ("error", "closed"), ref(1))),
        (A, "return_from", ("gen_tcp", "send", 2), ("error", "closed")),
        facts(write_failed="closed"),
    ],
)
def test_a_failure_is_that_of_its_own_process_s_latest_write(analyse, failure):
    events = [wrote(b"1"), wrote(b"2"), wrote(b"3", who=B), failure, wrote(b"2")]
    reasons, links, gaps = analyse(events, "socket.failure", "socket.write_in", "socket.gap")
    assert reasons == [None, "closed", None, "closed", None] and links[3] == 2
    assert [bool(gap) for gap in gaps] == [False] * 4 + [True]


def test_a_failure_of_a_write_that_was_not_recorded_is_no_other_s(analyse):
    failure = receive(A, ("inet_reply", P, ("error", "closed")))
    events = [wrote(b"1", Q), failure, wrote(b"2"), wrote(("$erltrace_cut", 5000, b"3")), failure]
    assert analyse(events, "socket.failure") == [None] * 5


def test_a_saved_recording_of_the_socket_module_opens_whole():
    """These are the recorder's own events of the way module_failed in socket_ways.escript."""
    fields = ["tag", "http.request.method", "socket.wait_in", "socket.failure"]
    frames = dissect(DATA / "formats/sockets-4.trace", *fields, options=["-2"]).values()
    assert [[value for name in fields for value in frame[name]] for frame in frames] == [
        ["socket"], ["socket"], ["read", "GET", "2"], ["wrote", "epipe"], ["socket", "epipe"]]


def test_a_passive_owner_s_two_tls_processes_are_tied_as_a_guess(trace):
    path = trace(
        asks(("recv", 0, "infinity"), SERVER, 1),
        receive(A, (ref(1), ("ok", get("/a")))),
        asks(("application_data", [response(500)]), SENDER, 2),
    )
    assert (matching(path, "erltrace.socket.tls"), matching(path, "erltrace.socket.tls", "-2")) == ([3], [2, 3])
    frame = dissect(path, "http.request_in", "socket.guess", "socket.tls", options=["-2"])[3]
    assert frame["http.request_in"] == ["2"] and frame["socket.guess"] and frame["socket.tls"]


def test_the_length_that_ssl_adds_counts_once_and_gives_away_the_packet_type(analyse):
    events = [wrote(b"abc", TLS), asks(("application_data", [b"\0\3abc"]), SENDER, 1), read(b"de", TLS)]
    assert analyse(events, "socket.bytes", "socket.packet") == [[3, None, 4], [None, None, 2]]


def test_a_passive_datagram_is_known_by_its_form(trace):
    sender = struct.pack(">BH4B", 1, 53, *THERE)
    data = b"\0\1\x81\x80\0\1\0\0\0\0\0\0\1a\0\0\1\0\1"
    listed = type(P)(
        b"l" + struct.pack(">I", 7) + b"".join(b"a" + bytes([byte]) for byte in sender) + b"m\0\0\0\x13" + data
    )
    frame = dissect(trace(receive(A, ("inet_async", P, 0, ("ok", listed)))), "dns.qry.name", "ip.src")[1]
    assert (frame["dns.qry.name"], frame["ip.src"]) == (["a"], ["10.0.0.2"])


def test_addresses_are_real_or_said_to_be_made_up(trace):
    six = (0x2001, 0xDB8, 0, 0, 0, 0, 0, 1)
    path = trace(read(b"x"), facts(Q, local=((0,) * 8, 80), remote=(six, 40000)), read(cons(1, b"x"), Q), read(b"y"))
    frames = dissect(path, "socket.local", "socket.remote", "socket.made_up", "ipv6.src", "tcp.stream")
    assert re.fullmatch(r"240\..*", frames[1].one("socket.local")) and len(frames[1]["socket.made_up"]) == 4
    assert frames[4] | {"frame.number": 0} == frames[1] | {"frame.number": 0}
    assert (frames[3]["socket.remote"], frames[3]["ipv6.src"]) == (["[2001:db8::1]:40000"], ["2001:db8::1"])
    assert re.fullmatch(r"\[100::.*\]:80", frames[3].one("socket.local"))
    assert frames[3]["socket.made_up"] == ["local address"]


def test_both_ends_of_a_connection_are_decoded_each_for_itself(trace):
    path = trace(
        facts(local=(HERE, 40000), remote=(HERE, 80)),
        facts(Q, B, local=(HERE, 80), remote=(HERE, 40000)),
        wrote(get("/a")),
        read(get("/a"), Q, B),
        wrote(response(200), Q, B),
        read(response(200)),
    )
    assert column(path, "http.request_in", "-2")[4:] == ["4", "3"] and not matching(path, "tcp.analysis.flags")


def test_a_large_write_is_decoded_whole(trace):
    path = trace(read(get("/a")), wrote(response(200, b"x" * (3 << 20))))
    assert matching(path, f"len(http.file_data) == {3 << 20}") == [2]


def test_decode_as_wins_over_what_we_recognise(trace):
    path = trace(facts(local=(HERE, 7000), remote=(THERE, 40000)), read(get("/a")))
    assert column(path, "frame.protocols", "-dtcp.port==7000,echo")[1].endswith(":tcp:echo")


def test_a_websocket_that_was_open_before_the_trace_is_decoded(trace):
    path = trace(read(b'\x81\x88\0\0\0\0["join"]'), wrote(b'\x81\6["ok"]'))
    assert column(path, "websocket.payload_length") == ["8", "6"]


@pytest.mark.parametrize("passes", [[], ["-2"]])
def test_a_row_has_a_protocol_s_line_only_if_a_message_ends_in_it(trace, passes):
    query = b"Q\0\0\0\x0dSELECT 1\0"
    parts = [
        (wrote(b"GET /b HTTP/1.1\r\n"), None),
        (wrote(b"Host: shop\r\n"), None),
        (wrote(b"\r\nGET /c HT"), "GET /b HTTP/1.1"),
        (wrote(query, Q), ">Q"),
        (wrote(query[:7], Q), None),
        (wrote(query[7:], Q), ">Q"),
        (read(b"no protocol", port(3)), None),
        (receive(A, ("udp", port(4), THERE, 45000, b"no protocol")), None),
        (receive(A, ("udp", port(4), THERE, 514, b"<13>b Len=12")), "b Len=12"),
    ]
    path = trace(*(event for event, _ in parts))
    own_lines = column(path, INFO, "-oerltrace.sockets:FALSE", *passes)
    for line, own, (_, said) in zip(column(path, INFO, *passes), own_lines, parts, strict=True):
        assert said in line and "TCP" not in line if said else line == own


def test_a_filter_can_pick_a_layer_of_a_tunnel(trace):
    inner = struct.pack(">BBHIBBH4B4BHHHH", 0x45, 0, 28, 0, 64, 17, 0, *HERE, *THERE, 7, 9, 8, 0)
    path = trace(receive(A, ("udp", P, THERE, 4789, b"\x08" + bytes(19) + b"\x08\0" + inner)))
    assert matching(path, "udp.srcport#1 == 4789 && udp.srcport#2 == 7") == [1]


@pytest.mark.parametrize("passes", [[], ["-2"]])
def test_follow_has_the_socket_s_ends_while_the_rows_have_the_parties(trace, passes):
    path = trace(facts(local=(HERE, 80), remote=(THERE, 40000)), read(get("/a")), wrote(response(200)))
    text = tshark(path, "-zfollow,tcp,ascii,0", *passes)
    assert text.startswith(tshark(path, *passes)) and "Node 0: 10.0.0.2:40000\nNode 1: 10.0.0.1:80\n" in text


def test_the_frame_keeps_its_parties_and_our_views_are_as_without_sockets(trace):
    message = ("tcp", P, get("/a"))
    path = trace(send(P, message, A), receive(A, message), send(A, "x", B))
    frame = dissect(path, INFO, SOURCE, DESTINATION, "received_in", options=["-2"])[1]
    assert [frame.one(name) for name in (SOURCE, DESTINATION, "received_in")] == ["#Port<0.1>", "<0.1.0>", "2"]
    assert frame.one(INFO) == "GET /a HTTP/1.1 [received #2]"
    views = ["-q", "-zconv,erltrace", "-zendpoints,erltrace", "-zflow,erltrace,standard", "-zfollow,erltrace,ascii,0"]
    assert tshark(path, *views) == tshark(path, *views, "-oerltrace.sockets:FALSE")
    assert matching(path, "tcp || erltrace.socket", "-oerltrace.sockets:FALSE") == []


def test_the_protocol_hierarchy_has_us_and_what_we_carry(trace):
    crash = B, "exit", ("badarith", [("m", "f", 0, [])])
    term = facts(Q, remote=(THERE, 9999)), read(term_to_binary("hello"), Q)
    text = tshark(trace(read(get("/a")), crash, wrote(response(500)), *term), "-qzio,phs", "-dtcp.port==9999,erlterm")
    rows = re.findall(r"^( *)(\S+) +frames:(\d+)", text[text.index("exported_pdu") :], re.M)
    top = len(rows[1][0])
    assert [((len(indent) - top) // 2, name, int(frames)) for indent, name, frames in rows[1:]] == [
        (0, "erltrace", 5), (1, "tcp", 3), (2, "http", 2), (2, "erlterm", 1)]


def test_an_exception_above_tcp_costs_none_of_our_fields(trace):
    connect = b"\x10\x0c\0\4MQTT\4\2\0\x3c\0\xff"  # its client id is longer than the packet
    frame = dissect(trace(wrote(connect)), "_ws.malformed", "pid", "socket.bytes", INFO, SOURCE)[1]
    assert frame["_ws.malformed"] and (frame["pid"], frame["socket.bytes"]) == (["<a@h.1.0>"], ["14"])
    assert frame.one(SOURCE) == "<0.1.0>" and frame.one(INFO).startswith("Connect")


def test_a_response_links_to_the_crash_of_its_own_request_only(trace):
    reason = ("badarith", [("m", "f", 0, [])])
    path = trace(
        read(b"GET /pri"),
        read(b"ce?secret=1 HTTP/1.1\r\n\r\n"),
        (A, "spawn", B, ("m", "f", [])),
        (C, "exit", reason),
        (B, "exit", reason),
        receive(A, ("EXIT", B, reason)),
        wrote(response(500)),
        read(get("/next")),
        wrote(response(200)),
    )
    assert column(path, "socket.crash_in", "-2") == [None] * 6 + ["5", None, None]
    assert re.search(r"serving +#1\?? +GET /price$", erltrace("explain", "--frame", 5, path).stdout.decode(), re.M)
    assert "serving" not in erltrace("explain", "--frame", 4, path).stdout.decode()
