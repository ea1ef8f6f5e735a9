"""Parties and events for the fixture `analyse`."""
from terms import cons, pid, ref

A, B, C, FAR = pid(1), pid(2), pid(3), pid(1, "b@h")


def send(who, message, to):
    return who, "send", message, to


def receive(who, message):
    return who, "receive", message


def call(caller, number, tag=None):
    return "$gen_call", (caller, tag or cons("alias", ref(number))), "ping"


def reply(number, tag=None):
    return tag or cons("alias", ref(number)), "pong"
