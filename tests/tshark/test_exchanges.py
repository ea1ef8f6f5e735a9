"""What goes over a socket, as requests. Events are 1 µs apart, so a time is a difference of frame numbers."""
import re
import struct

from events import A, B, call, receive, reply, send, took
from shark import INFO
from stories import Stories, at
from terms import drop, port
from wires import (READY, acknowledged, closed, delivered, get, mysql, opened, pg, pg_error, read, redis, status, wrote)

FIELDS = ("request.kind", "request.name", "request.tag", "request.server", "request.id", "reply_in", "reply_time",
          "outcome", "request.failed", "cause_in", "waited_for", "time.running", "time.waiting", "socket.error_in",
          "milliseconds")
story, without_writes, with_gap = Stories(*FIELDS), Stories(*FIELDS), Stories(*FIELDS)
ASK = [send(A, call(A, 1), B), receive(A, reply(1))]


def names(shown):
    """Of the requests that are no messages, by their first frames."""
    return {frame: shown.request_name[frame] for frame in shown.outcome if shown.request_kind[frame] != "message"}


@story
def test_a_served_request_is_the_cause_of_its_work_and_has_a_split_of_time():
    shown = yield [opened(1), read(1, get(b"/cart/7;session=1?key=1")), *ASK, wrote(1, status(200))]
    assert names(shown) == {2: "GET /cart/7"}
    assert shown.request_kind == {2: "http", 3: "message", 4: "message", 5: "http"}
    assert (shown.request_tag[2], shown.reply_in[2], shown.reply_time[2]) == ("GET /cart/?", 5, 3)
    assert shown.cause_in == {3: 2, 5: 2} and shown.milliseconds[2] == "0.003"
    assert (shown.waited_for, shown.time_running[2], shown.time_waiting[2]) == ({2: 3}, 2, 1)


@story
def test_a_request_is_found_wherever_its_bytes_are_split():
    request = get(b"/cart")
    each = yield tuple([opened(1), read(1, request[:at]), read(1, request[at:]), wrote(1, status(200))]
                       for at in range(1, len(request)))
    for shown in each:
        assert list(names(shown).values()) == ["GET /cart"] and list(shown.reply_in.values()) == [4]


@story
def test_a_body_is_no_request_and_no_response():
    inner = get(b"/inner")
    sized = get(b"/up", b"POST", b"content-length: %d\r\n\r\n" % len(inner))
    chunked = get(b"/up", b"PUT", b"Transfer-Encoding: chunked\r\n\r\n%x\r\n" % len(inner))
    page = status(200, b"Content-Length: %d\r\n\r\n" % len(status(500)))
    shown = yield [opened(1), read(1, sized), read(1, inner), wrote(1, page), read(1, chunked),
                   read(1, inner + b"\r\n0\r\n\r\n"), wrote(1, status(500)), wrote(1, status(201))]
    assert (names(shown), shown.reply_in, shown.request_failed) == ({2: "POST /up", 5: "PUT /up"}, {2: 4, 5: 8}, {})


@story
def test_responses_go_to_their_requests_in_order():
    shown = yield [opened(1), read(1, get(b"/a", b"HEAD")), read(1, get(b"/b")), wrote(1, status(100, b"\r\n")),
                   wrote(1, status(200, b"Content-Length: 900\r\n\r\n")), wrote(1, status(503))]
    assert (shown.reply_in, list(shown.request_failed)) == ({2: 5, 3: 6}, [6])


@story
def test_requests_in_one_read_are_one_that_fails_if_any_does():
    shown = yield [opened(1), read(1, get(b"/a") + get(b"/b")), wrote(1, status(500)), wrote(1, status(200))]
    assert (names(shown), shown.reply_in, list(shown.request_failed)) == ({2: "GET /a"}, {2: 4}, [3])


@story
def test_nothing_after_an_upgrade_is_a_request():
    shown = yield [opened(1), read(1, get(b"/live")), wrote(1, status(101, b"\r\n")), read(1, get(b"/text"))]
    assert shown.outcome == {2: "answered"}


@story
def test_a_made_request_has_its_peer_and_no_password_of_a_proxy():
    exchange = wrote(1, get(b"http://me:hunter2@far/price")), read(1, status(200))
    first, second = yield tuple([opened(1, peer=peer), *exchange]
                                for peer in [(10, 0, 0, 2), (0x2001, 0, 0, 1, 0, 0, 0, 0xAB)])
    assert (names(first), first.reply_in, first.request_server[2]) == ({2: "GET /price"}, {2: 3}, "10.0.0.2:50000")
    assert second.request_server[2] == "[2001:0:0:1::ab]:50000"


@story
def test_an_error_that_is_logged_after_a_5xx_is_tied_to_it_but_not_to_a_200():
    logged = A, "log", "error", ("string", b"no price")
    failed, fine = yield tuple([receive(A, "go"), opened(1), read(1, get(b"/")), wrote(1, status(code)), logged]
                               for code in (500, 200))
    assert (failed.socket_error_in, fine.socket_error_in) == ({4: 5}, {})


@story
def test_how_an_exchange_ends_without_its_reply():
    crashed, left, refused, waiting = yield (
        [opened(1), read(1, get(b"/")), (A, "exit", ("badarith", [("m", "f", 1, [])]))],
        [opened(1), read(1, get(b"/")), closed(1)],
        [opened(1), wrote(1, get(b"/")), receive(A, ("tcp_closed", port(1)))],
        [opened(1), read(1, get(b"/"))])
    assert [shown.outcome[2] for shown in (crashed, left, refused, waiting)] == [
        "server_died", "cancelled", "connection_lost", "pending"]
    assert (left.request_failed, list(refused.request_failed)) == ({}, [3])


@story
def test_cowboys_request_goes_on_in_the_process_that_it_spawns():
    handler = "proc_lib", "init_p", [A, [], "cowboy_stream_h", "request_process", [1, 2, 3]]
    shown = yield [receive(A, "handshake"), delivered(1, get(b"/")), (A, "spawn", B, handler),
                   (B, "spawned", A, handler), opened(2, B),
                   wrote(2, pg(b"Q", b"select 1\0"), B), read(2, READY, B), send(B, "response", A),
                   receive(A, "response"), wrote(1, status(200))]
    assert (shown.reply_in, shown.waited_for, shown.time_waiting[2]) == ({2: 10, 6: 7}, {2: 6}, 1)
    assert shown.cause_in[3] == 2


@story
def test_a_prepared_query_is_one_request_and_keeps_its_text():
    bind = pg(b"B", b"\0s1\0" + bytes(6)) + pg(b"E", bytes(5)) + pg(b"S")
    shown = yield [opened(1), wrote(1, pg(b"P", b"s1\0select\n  $1\0\0\0") + pg(b"H")), read(1, pg(b"1")),
                   wrote(1, bind), read(1, pg(b"2") + READY[:2]), read(1, READY[2:]),
                   wrote(1, bind), read(1, READY), wrote(1, bind.replace(b"s1", b"s2")), read(1, READY)]
    assert names(shown) == {2: "select $1", 7: "select $1", 9: "EXECUTE s2"}
    assert shown.reply_in == {2: 6, 7: 8, 9: 10} and shown.request_id[4] == 2


@story
def test_a_querys_strings_are_no_part_of_its_name():
    query = b"select 12 from t1 where a = 'it''s' and b = '' and c = 'x\\' or d = 'y'\0"
    shown = yield [opened(1), wrote(1, pg(b"Q", query)), read(1, READY)]
    assert names(shown) == {2: "select 12 from t1 where a = '?' and b = '?' and c = '?'"}
    assert shown.request_tag[2] == "select ? from t1 where a = '?' and b = '?' and c = '?'"


@story
def test_only_an_error_that_no_program_counts_on_fails_a_query():
    query, command = pg(b"Q", b"insert\0"), mysql(0, b"\3insert")
    each = yield tuple([opened(1), wrote(1, asked), read(1, answer)] for asked, answer in [
        (query, pg_error(b"42P01", b"no table") + READY), (query, pg_error(b"23505", b"duplicate") + READY),
        (command, mysql(1, b"\xff\x7a\x04#42S02no table")), (command, mysql(1, b"\xff\x26\x04#23000duplicate")),
        (redis(b"GET", b"k"), b"-LOADING wait\r\n"), (redis(b"GET", b"k"), b"-MOVED 1 far:1\r\n")])
    assert [list(shown.request_failed) for shown in each] == [[3], []] * 3
    assert all(shown.reply_in == {2: 3} for shown in each)


@story
def test_a_mysql_statement_is_known_by_its_number():
    number = struct.pack("<I", 7)
    shown = yield [opened(1), wrote(1, mysql(0, b"\x16select ?")), read(1, mysql(1, b"\0" + number + bytes(7))),
                   wrote(1, mysql(0, b"\x17" + number + bytes(5))), read(1, mysql(1, b"\0" + bytes(6))),
                   wrote(1, mysql(0, b"\x19" + number))]
    assert (names(shown), shown.reply_in) == ({2: "PREPARE select ?", 4: "select ?"}, {2: 3, 4: 5})


@story
def test_a_mysql_query_lasts_until_its_rows_end():
    columns, old_end, new_end = [b"\2", b"\3def", b"\3def"], b"\xfe" + bytes(4), b"\xfe" + bytes(6)
    replies = [[*columns, old_end, b"\1a\1b", old_end], [*columns, b"\1a\1b", new_end], [*columns, new_end],
               [*columns, old_end, b"\xff\xda\4#21000more than 1 row"]]
    each = yield tuple([opened(1), wrote(1, mysql(0, b"\3select a, b")),
                        *(read(1, mysql(*numbered)) for numbered in enumerate(packets, 1))] for packets in replies)
    assert [shown.reply_in for shown in each] == [{2: 2 + len(packets)} for packets in replies]
    assert [bool(shown.request_failed) for shown in each] == [False, False, False, True]


@story
def test_a_quote_in_a_comment_or_a_name_opens_no_string():
    queries = {b"select 1 -- it's\n where a = 'secret'": "select 1 -- it'?'",
               b"select /* it's */ 'secret', \"o'k\", 'secret'": "select /* it's */ '?', \"o'k\", '?'",
               b"select /* a /* b */ it's */ 'secret'": "select /* a /* b */ it'?'"}
    each = yield tuple([opened(1), wrote(1, pg(b"Q", query + b"\0"))] for query in queries)
    assert [shown.request_name[2] for shown in each] == list(queries.values())


@story
def test_redis_is_named_by_its_commands_and_answered_by_whole_values():
    shown = yield [opened(1), wrote(1, redis(b"AUTH", b"hunter2")), wrote(1, redis(b"LRANGE", b"k", b"0", b"1")),
                   read(1, b">1\r\n+push\r\n"), read(1, b"+OK\r\n*2\r\n$4\r\n+a\r\n\r\n"), read(1, b"$-1\r\n")]
    assert (names(shown), shown.reply_in) == ({2: "AUTH", 3: "LRANGE"}, {2: 5, 3: 6})


@story
def test_another_protocol_is_a_wait_for_its_peer_only_while_someone_is_served():
    exchange = [opened(1), wrote(1, b"\1ask"), wrote(1, b"more"), read(1, b"\2so"), read(1, b"me")]
    serving, idle = yield ([receive(A, call(B, 1)), took(A, call(B, 1)), *exchange, send(A, reply(1), B)], exchange)
    assert (names(serving), serving.reply_in[4]) == ({4: "wait for 10.0.0.2:50000"}, 7)
    assert (serving.waited_for, serving.time_waiting[1]) == ({1: 4}, 2) and names(idle) == {}


@story
def test_a_wait_whose_start_is_shown_can_hang_or_time_out():
    asked = [opened(1), read(1, get(b"/")), opened(2), wrote(2, b"\1ask"),
             (A, "socket", port(2), [("reading", "true")])]
    hanging, timed_out = yield asked, [*asked, receive(A, ("inet_async", port(2), 0, ("error", "timeout")))]
    assert (hanging.outcome[4], timed_out.outcome[4], timed_out.reply_time[4]) == ("pending", "cancelled", 2)


@story
def test_a_borrowers_exit_does_not_end_the_next_ones_query():
    query = pg(b"Q", b"select 1\0")
    shown = yield [opened(1), wrote(1, query), read(1, READY), wrote(1, query, B), (A, "exit", "normal"),
                   read(1, READY, B)]
    assert shown.reply_in == {2: 3, 4: 6}


@story
def test_a_write_that_fails_is_no_answer_and_no_question():
    failure = receive(A, ("inet_reply", port(1), ("error", "closed")))
    served, made = yield ([opened(1), read(1, get(b"/")), wrote(1, status(200)), failure],
                          [opened(1), wrote(1, get(b"/")), failure])
    assert (served.outcome, served.reply_time, served.request_failed) == ({2: "cancelled"}, {2: 1}, {})
    assert (made.outcome, list(made.request_failed)) == ({2: "connection_lost"}, [3])


@without_writes
def test_without_writes_a_ports_acknowledgement_is_the_response():
    continuing = get(b"/up", b"POST", b"Expect: 100-continue\r\nContent-Length: 1\r\n\r\n")
    plain, interim = yield (
        [delivered(1, get(b"/")), acknowledged(2), read(2, READY), acknowledged(1)],
        [delivered(1, continuing), acknowledged(1), delivered(1, b"x"), acknowledged(1)])
    assert (names(plain), plain.reply_in) == ({1: "GET /", 2: "wait for postgresql"}, {1: 4, 2: 3})
    assert interim.reply_in == {1: 4}


@without_writes
def test_a_driver_with_an_active_socket_waits_for_its_peer():
    shown = yield [receive(A, call(B, 1)), took(A, call(B, 1)), acknowledged(1), delivered(1, b"+OK\r\n")]
    assert shown.reply_in == {3: 4}


@without_writes
def test_a_response_that_would_not_show_is_not_awaited():
    socket = "sslsocket", ("gen_tcp", port(1), "tls_connection", "undefined"), [B, B]
    shown = yield [receive(A, ("ssl", socket, get(b"/")))]
    assert shown.outcome == {1: "unknown"}


@with_gap
def test_a_reply_after_a_gap_may_be_to_another_request():
    shown = yield [opened(1), wrote(1, pg(b"Q", b"select 1\0")), drop(5), read(1, READY)]
    assert (shown.outcome, shown.reply_in) == ({2: "unknown"}, {})


rows = Stories("noise", "request.failed", "reply_in", INFO)
HEAD, CHUNKED = status(200, b"Content-Length: 4\r\n\r\n"), status(200, b"Transfer-Encoding: chunked\r\n\r\n")


def writes_hidden(shown):
    return [frame for frame in shown.noise if frame > 2]


@rows
def test_a_response_that_is_written_in_pieces_is_left_with_the_row_that_decodes_it():
    asked = [opened(1), read(1, get(b"/a"))]
    sized, chunked, stream, cut = yield (
        [*asked, wrote(1, HEAD), wrote(1, b"bo"), wrote(1, b"dy")],
        [*asked, wrote(1, CHUNKED), wrote(1, b"1\r\nx\r\n"), wrote(1, b"0\r\n\r\n")],
        [*asked, wrote(1, CHUNKED), at(500_000, wrote(1, b"1\r\nx\r\n0\r\n\r\n"))],
        [*asked, wrote(1, HEAD), wrote(1, b"bo")],
    )
    assert [writes_hidden(shown) for shown in (sized, chunked, stream, cut)] == [[3, 4], [3, 4], [], []]
    assert re.fullmatch(r"HTTP/1.1 200 Text .*\[request #2, 1 µs]", sized.info[5]) and sized.reply_in[2] == 3
    assert sized.info[3].endswith("whole in #5]") and writes_hidden(sized.in_one_pass) == []


@rows
def test_a_piece_that_also_has_another_response_keeps_its_row():
    asked = [opened(1), read(1, get(b"/a") + get(b"/b"))]
    each = yield (
        [*asked, wrote(1, status(200) + HEAD), wrote(1, b"body")],
        [*asked, wrote(1, HEAD), wrote(1, b"body" + status(200))],
    )
    assert [writes_hidden(shown) for shown in each] == [[], []]


@rows
def test_a_failure_is_reported_once_and_on_the_row_that_stays():
    shown = yield [opened(1), read(1, get(b"/a")), wrote(1, status(500, b"Content-Length: 1\r\n\r\n")), wrote(1, b"x")]
    assert (list(shown.request_failed), writes_hidden(shown)) == ([4], [3])
    assert shown.info[4].startswith("[failed] HTTP/1.1 500") and list(shown.in_one_pass.request_failed) == [3]
