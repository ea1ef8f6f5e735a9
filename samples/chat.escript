#!/usr/bin/env escript
%%! -sname chat@localhost -dist_listen false -start_epmd false
%% Records chat.trace: two users join a chat server, and one says hello.
-module(chat).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2, session/2]).

-record(message, {from :: binary(), to :: binary(), body :: binary()}).
-type users() :: #{binary() => pid()}.

-spec main([string()]) -> ok.
main([File]) ->
    {ok, Server} = gen_server:start({local, lobby}, ?MODULE, #{}, []),
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    {ok, _} = dbg:p(Server, [timestamp, send, 'receive', procs, set_on_spawn]),
    {ok, Alice} = gen_server:call(lobby, {join, <<"user1">>}),
    {ok, Bob} = gen_server:call(lobby, {join, <<"user2">>}),
    type(Alice, {say, <<"user2">>, <<"hello!">>}),
    type(Bob, {say, <<"user1">>, <<"こんにちは"/utf8>>}),
    type(Alice, quit),
    ok = dbg:flush_trace_port(),
    dbg:stop().

-spec type(pid(), term()) -> ok.
type(Session, Input) ->
    Session ! Input,
    timer:sleep(20).

-spec session(binary(), pid()) -> ok.
session(User, Server) ->
    receive
        {say, To, Body} ->
            gen_server:cast(Server, #message{from = User, to = To, body = Body}),
            session(User, Server);
        {deliver, #message{}} ->
            session(User, Server);
        quit ->
            ok
    end.

-spec init(users()) -> {ok, users()}.
init(Users) -> {ok, Users}.

-spec handle_call({join, binary()}, gen_server:from(), users()) -> {reply, {ok, pid()}, users()}.
handle_call({join, User}, _From, Users) ->
    Session = spawn(?MODULE, session, [User, self()]),
    {reply, {ok, Session}, Users#{User => Session}}.

-spec handle_cast(#message{}, users()) -> {noreply, users()}.
handle_cast(#message{to = To} = Message, Users) ->
    maps:get(To, Users) ! {deliver, Message},
    {noreply, Users}.
