"""The control socket's server, spoken to directly."""
import contextlib
import os
import random
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

import dotnet
import harness
import live
from live import COLLECT, COLLECT2, ERROR, OK, STATUS, STOP, collect_request, message

BAD_ENCODING, UNKNOWN_COMMAND, UNKNOWN_MAGIC = 0x80131384, 0x80131385, 0x80131386
NOT_SUPPORTED, FAILED = 0x80131515, 0x80004005


def error(code):
    return ERROR, struct.pack("<I", code)


def test_a_bad_request_gets_its_error_and_disturbs_nothing():
    good = collect_request(rundown=True)
    cases = [
        (b"", BAD_ENCODING), (good[:9], BAD_ENCODING), (good[:-3], BAD_ENCODING),
        (b"GET / HTTP/1.0\r\n\r\n", UNKNOWN_MAGIC), (b"DOTNET_IPC_V2" + good[13:], UNKNOWN_MAGIC),
        (good[:14] + b"\5\0" + good[16:], BAD_ENCODING), (good[:14] + b"\xff\xff" + good[16:], BAD_ENCODING),
        (message(0x0299), UNKNOWN_COMMAND), (message(0x7701, bytes(65515)), UNKNOWN_COMMAND),
        (message(STOP, bytes(4)), BAD_ENCODING), (message(STOP, bytes(8)), FAILED),
        (message(COLLECT), BAD_ENCODING), (message(COLLECT2, good[20:-2]), BAD_ENCODING),
        (message(COLLECT, struct.pack("<III", 1, 1, 2**32 - 1)), BAD_ENCODING),
        (message(COLLECT, struct.pack("<IIIQII", 1, 1, 1, 0, 4, 2**31)), BAD_ENCODING),
        (collect_request(buffer_mb=0), BAD_ENCODING),
        (collect_request("rate=0"), NOT_SUPPORTED), (collect_request("mode=heap"), NOT_SUPPORTED),
    ]
    with live.service() as process:
        before = live.holdings(process)
        for request, code in cases:
            assert live.ask(process, request) == error(code), request
        harness.until(lambda: live.holdings(process) == before, "all to be released", timeout=10)
        live.order(process, "exit")
        assert process.wait() == 7 and process.stderr.read() == ""


def test_stalled_callers_shut_nobody_out_and_are_dropped():
    with live.service("work") as process, contextlib.ExitStack() as stack:
        for _ in range(50):
            stalled = stack.enter_context(live.connect(process))
            stalled.sendall(live.MAGIC)
        slow = live.connect(process)
        for byte in collect_request("later=1; mode=wall", buffer_mb=2**32 - 1):
            slow.sendall(bytes([byte]))
        command, session = live.reply(slow)
        assert command == OK
        assert live.reply(stalled) == error(BAD_ENCODING) and stalled.recv(1) == b""
        live.finish(process, slow, session, "capture")
        assert live.ask(process, message(STATUS)) == (OK, struct.pack("<IIBBBB", process.pid, 997, 0, 1, 0, 8))
    assert harness.info("capture")["mode"] == "wall"


def test_a_client_that_does_not_read_loses_only_its_own_samples():
    with live.service("wander") as process:
        slow, session = live.begin(process, collect_request(buffer_mb=1))
        with live.collecting(process, "quick") as client:
            harness.until(lambda: Path("quick").stat().st_size > 3 << 20, "the slow client's buffer to fill")
            client.send_signal(signal.SIGINT)
            assert client.wait() == 0
        live.finish(process, slow, session, "slow")

        # Nor can it keep the program from ending.
        with live.begin(process, collect_request(buffer_mb=1))[0]:
            live.let_run(process, 500)
            live.order(process, "exit")
            assert process.wait(timeout=10) == 7
    slow, quick = harness.info("slow"), harness.info("quick")
    assert Path("slow").stat().st_size < 2 << 20 and slow["complete"]
    assert slow["lost"] > quick["lost"] + quick["samples"] / 4
    assert slow["samples"] + slow["lost"] >= quick["samples"]


def test_microsofts_client_is_understood():
    library = dotnet.newest("sdk/*/Extensions/Microsoft.Diagnostics.NETCore.Client.dll")
    shutil.copy(library, ".")
    client = dotnet.build("tests/programs/live/Client.cs", f"-r:{library}", "-nowarn:1701")
    names = ["rundown", "no-rundown", "keywords"]
    with live.service("work", env={"PREPROF_SOCKET_DIR": "."}):
        assert harness.run(*client, live.socket_files()[0].resolve(), *names, env=live.own()).stdout == "unsupported\n"
    for name in names:
        facts = harness.info(name)
        assert (facts["mode"], facts["rate_hz"], facts["complete"]) == ("wall", 4321, True)
        assert harness.share(harness.folded(name), "hot_loop") > 0


def test_redis_under_load_is_captured_over_and_over():
    """PREPROF_TEST_CAPTURES=200 gives the long form."""
    def cli(*words):
        return harness.run(harness.need("redis-cli"), "-s", "redis.sock", *words, status=None).stdout

    def capture_thrice(number):
        names = [f"capture-{number}-{i}" for i in range(3)]
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(live.collecting(redis, name, "-F", chance.choice([99, 997, 4000]),
                                                           "--mode", mode))
                       for name, mode in zip(names, ["cpu", "wall", chance.choice(["cpu", "wall"])])]
            live.let_run(redis, 30)
            clients.pop(victim := chance.randrange(3)).kill()
            live.let_run(redis, 10)
            for client in clients:
                client.send_signal(signal.SIGINT)
            assert [client.wait() for client in clients] == [0, 0]
        return names[:victim] + names[victim + 1:]

    def holdings_at_rest():
        harness.until(lambda: live.captures(redis) == 0, "the captures to end")
        return live.holdings(redis)

    chance = random.Random(7)
    rounds = -(-int(os.environ.get("PREPROF_TEST_CAPTURES", 24)) // 3)
    server = [harness.need("redis-server"), "--port", "0", "--unixsocket", "redis.sock", "--save", "",
              "--logfile", "log"]
    with live.running(*server, env=live.paused()) as redis:
        harness.until(lambda: cli("ping") == "PONG\n", "redis")
        script = shutil.copy(harness.ROOT / "tests/programs/live/count.py", ".")
        with live.running("python3", script, "redis.sock") as load:
            finished = capture_thrice("first")
            # Two buffers of records and the bitmap of thread ids are mapped once, when first needed: 1 MB in all.
            *counts, mapped_kb = holdings_at_rest()
            before = (*counts, mapped_kb + 1024)
            for number in range(rounds):
                finished += capture_thrice(number)
            harness.until(lambda: all(now <= then for now, then in zip(holdings_at_rest(), before)),
                          f"its holdings to be {before} again", timeout=10)
            answered = load.communicate("")[0]
        assert load.returncode == 0 and cli("get", "count") == answered
        assert re.search(r"total_error_replies:0\s", cli("info", "stats"))
        cli("shutdown", "nosave")
        assert redis.wait() == 0 and not live.sockets()
    for name in finished[::max(1, len(finished) // 6)]:
        facts = harness.info(name)
        assert facts["complete"] and facts["samples"] > 0 and facts["lost"] == 0
    assert harness.share(harness.folded("--state", "running", *finished), "aeMain") > 50


@pytest.mark.alone
def test_the_rundown_has_the_code_that_is_there_and_none_that_is_gone():
    with live.ready(harness.build("tests/programs/live/churn.c"), env=live.paused()) as process:
        whole, bare = (live.begin(process, collect_request(rundown=choice)) for choice in (None, False))
        live.order(process, "run")
        live.finish(process, *whole, "whole")
        live.finish(process, *bare, "bare")
    names = [b"overlaid", b"overlay", b"moved", b"unloaded", b"replaced", b"idle", b"successor"]
    assert [Path("whole").read_bytes().count(name) for name in names] == [0, 1, 1, 0, 1, 1, 1]
    assert [Path("bare").read_bytes().count(name) for name in names] == [0, 0, 0, 0, 0, 0, 1]
    stacks = harness.folded("whole")
    for name in "overlay", "moved", "replaced", "successor":
        assert 15 < harness.share(stacks, f";{name}$") < 35


def test_a_flood_of_names_ends_a_stalled_capture_and_leaves_memory_flat():
    def flood():
        live.order(process, "flood")
        live.captures(process)
        return live.status_number(f"/proc/{process.pid}", "VmRSS")

    with live.ready(harness.build("tests/programs/live/churn.c"), env=live.paused()) as process:
        before_kb = max(flood(), flood())
        connection, _ = live.begin(process, collect_request(buffer_mb=1))
        for _ in range(8):
            assert flood() < before_kb + 30000
        with connection, connection.makefile("rb") as stream:
            Path("capture").write_bytes(stream.read())
        assert flood() < before_kb + 10000
    assert Path("capture").stat().st_size < 18 << 20
    assert "too far behind" in " ".join(harness.preprof("info", "capture").stdout.split())
