"""Real programs, at 5 kHz in both modes, behave as they do bare and give sensible profiles.

These are the quick forms. scripts/check-real-programs sets PREPROF_TEST_LONG for the long ones.
"""
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import warnings
from pathlib import Path

import pytest

import harness
from harness import (PREFIX, ROOT, build, command_line, figures, folded, info, missing, need, preprof, run, share,
                     time_ms)

LONG = bool(os.environ.get("PREPROF_TEST_LONG"))
LOAD_SECONDS = 5 if LONG else 1
PROFILED = {mode: [PREFIX / "bin/preprof-run", "-F", 5000, "--mode", mode, "--"] for mode in ("cpu", "wall")}
OVERFLOW = "tests/programs/real/overflow.c"
CPYTHON_TESTS = """signal subprocess threading os select selectors poll epoll eintr fork1 wait3 wait4 posix pty fcntl
    resource faulthandler time thread threadsignals queue mmap io fileio ctypes json re zlib tempfile shutil""".split()


@pytest.fixture(params=PROFILED)
def profiled(request):
    """What goes before a command to profile it."""
    return PROFILED[request.param]


def installed(pattern):
    return next(Path("/").glob(pattern), None) or missing("/" + pattern)


def behaves_the_same(profiled, *words, **options):
    bare, under = run(*words, **options), run(*profiled, *words, **options)
    assert (under.stdout, under.stderr) == (bare.stdout, bare.stderr)
    return under


def sensible_profile():
    """The stacks of the running time, once the recording has been found sound."""
    facts = info()
    assert facts["complete"]
    assert facts["lost"] <= facts["samples"] / 100
    # A process may end before its first sample. That time is shown as such, and is no broken stack.
    assert share(folded("--ignore", r"^\[waiting for a CPU\]$"), r"^\[truncated\];(?!\[not sampled\])") < 2
    return folded("--state", "running")


def commands():
    return [process["command"] for process in info()["processes"]]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def serving(words, ready, stop):
    """Run a server, from when its log says `ready`. It must end cleanly on the signal `stop`."""
    log = Path("server.log")
    with log.open("w") as file, subprocess.Popen(command_line(words), stdout=file, stderr=file,
                                                 start_new_session=True) as server:
        try:
            deadline = time.monotonic() + 60
            while ready not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            yield server
            server.send_signal(stop)
            assert server.wait(60) == 0, log.read_text()
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)


def test_bash(profiled):
    behaves_the_same(profiled, "bash", "-c", """
        trap 'echo trapped' USR1; trap 'echo leaving' EXIT; set -m
        for ((i = 0; i < 60000; i++)); do ((sum += i)); done; echo $sum
        for i in {1..20}; do echo "$(seq $i | sort -rn | head -n 1)"; done
        kill -USR1 $$; sleep 0.05 & wait $!; echo $?
        yes | head -n 1; echo "${PIPESTATUS[@]}"
        read -r -t 0.05 < <(sleep 0.2); echo $?; wait $!
        exec 3>three 9>nine; ls /proc/self/fd; trap -p; exec sh -c 'exit 5'""", status=5)
    assert commands().count("sort -rn") == 20
    assert time_ms(folded(), r";main;.*execute_command") > 20


def test_git(profiled):
    who = {f"GIT_{role}_{what}": value for role in ("AUTHOR", "COMMITTER")
           for what, value in [("NAME", "test"), ("EMAIL", "test@localhost"), ("DATE", "1700000000 +0000")]}
    behaves_the_same(profiled, "sh", "-ec", """
        rm -rf one two; "$0" init -q -b main one; cd one
        for i in 1 2 3; do seq $i 100000 >file$i; git add .; git commit -q -m $i; done
        git gc -q; git clone -q "file://$PWD" ../two; cd ../two; git fsck; git log --stat""", need("git"), env=who)
    assert any("pack-objects" in command for command in commands())
    assert share(sensible_profile(), "deflate") > 5


def test_ssh_keygen(profiled):
    keygen = need("ssh-keygen")
    run(*profiled, keygen, "-q", "-t", "ed25519", "-a", 32, "-N", "phrase", "-f", "key")
    assert run(keygen, "-y", "-P", "phrase", "-f", "key").stdout == Path("key.pub").read_text()
    assert share(sensible_profile(), r"^[^;]*;__libc_start_main;.*ssh-keygen\+0x") > 90


def test_redis(profiled):
    port = free_port()
    with serving([*profiled, need("redis-server"), "--bind", "127.0.0.1", "--port", port], "Ready to accept",
                 signal.SIGTERM):
        client, requests = ["redis-cli", "-h", "127.0.0.1", "-p", port], 10000 * LOAD_SECONDS
        run(need("redis-benchmark"), *client[1:], "-q", "-n", requests, "-t", "incr,lpush")
        assert run(*client, "get", "counter:__rand_int__").stdout == f"{requests}\n"
        run(*client, "bgsave")
        while "rdb_bgsave_in_progress:1" in (state := run(*client, "info", "persistence").stdout):
            time.sleep(0.02)
        assert "rdb_last_bgsave_status:ok" in state
    assert len(commands()) > 1
    assert share(sensible_profile(), ";main;aeMain;") > 50


def test_nginx(profiled, folder):
    port = free_port()
    folders = "".join(f"{kind}_temp_path {kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    Path("index.html").write_text("hello\n" * 1000)
    Path("nginx.conf").write_text(f"""
        daemon off; worker_processes 2; pid nginx.pid; error_log stderr notice; events {{}}
        http {{ {folders} access_log off; gzip on; server {{ listen 127.0.0.1:{port}; root .; }} }}""")
    with serving([*profiled, need("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"], "start worker process ",
                 signal.SIGQUIT):
        load = run(need("wrk"), "-t", 1, "-c", 8, "-d", LOAD_SECONDS, "--timeout", 60, "-H", "Accept-Encoding: gzip",
                   f"http://127.0.0.1:{port}/").stdout
    assert re.search(r"[1-9]\d* requests in", load) and not re.search("Socket errors|Non-2xx", load)
    assert not re.search(r"\[(warn|error|crit|alert|emerg)\]", Path("server.log").read_text())
    assert len(commands()) == 3
    assert share(sensible_profile(), ";ngx_process_events_and_timers;") > 50


def test_postgresql(profiled, folder):
    programs, port = installed("usr/lib/postgresql/*/bin/initdb").parent, free_port()
    run(*profiled if LONG else [], programs / "initdb", "--no-sync", "--no-locale", "data")
    client = ["-h", "127.0.0.1", "-p", port, "postgres"]
    with serving([*profiled, programs / "postgres", "-D", "data", "-F", "-k", folder, *client[:-1]],
                 "ready to accept connections", signal.SIGINT):
        run(programs / "pgbench", "-i", "-q", *client)
        load = run(programs / "pgbench", "-c", 4, "-T", LOAD_SECONDS, *client).stdout
        rows = run(programs / "psql", "-Atc", "SELECT count(*) FROM pgbench_history", *client).stdout
    assert f"actually processed: {rows}" in load and "failed transactions: 0 " in load
    assert not re.search("ERROR|PANIC|WARNING", Path("server.log").read_text())
    assert share(sensible_profile(), ";PostmasterMain;.*PostgresMain;") > 50


def cpython_failures(*words):
    """How many of CPython's tests ran, and which failed."""
    printed = run(*words, status=None, timeout=900, stdin=subprocess.DEVNULL).stdout
    failures = set(re.findall(r"^(?:FAIL|ERROR): (.*)", printed, re.M))
    return re.findall(r"^Ran (\d+) tests? in", printed, re.M), failures, printed


@pytest.mark.parametrize("name", CPYTHON_TESTS if LONG else ["threadsignals"])
def test_cpython(profiled, name):
    installed("usr/lib/python3*/test/test_os.py")
    suite = ["/usr/bin/python3", "-B", "-m", "test", "-v", "--timeout", 600, f"test_{name}"]
    ran, failures, printed = cpython_failures(*profiled, *suite)
    assert ran, printed[-5000:]
    if failures:
        assert (ran, failures) == cpython_failures(*suite)[:2], printed[-10000:]
        warnings.warn(f"these fail without preprof too: {failures}")
    assert time_ms(folded(), "regrtest") > 10


def test_rust(profiled):
    shutil.copy(ROOT / "tests/programs/symbols/busy.rs", ".")
    run(*profiled if LONG else [], need("rustc"), "-O", "busy.rs")
    behaves_the_same(profiled, "./busy")
    assert share(sensible_profile(), ";busy::shop::total$") > 80


@pytest.mark.parametrize("flags", [[], ["-ldflags=-buildid="]], ids=["build-id", "no-build-id"])
def test_go_that_calls_c(flags):
    shutil.copy(ROOT / "tests/programs/real/workers.go", ".")
    settings = {"CC": "gcc", "CGO_ENABLED": "1", "CGO_CFLAGS": "-O1", "GOTOOLCHAIN": "local", "GOPROXY": "off"}
    subprocess.run([need("go"), "build", *flags, "workers.go"], env={**os.environ, **settings}, check=True)
    for profiled in PROFILED.values():
        assert "user defined signal 1" in behaves_the_same(profiled, "./workers").stderr
        assert commands() == ["./workers"]


@pytest.mark.parametrize("who", ["debugger and program", "program"])
def test_gdb(profiled, who):
    program = build(OVERFLOW)
    gdb = [need("gdb"), "-nx", "-batch", "-readnever", "-ex", "break puts", "-ex", "run", "-ex", "backtrace",
           "-ex", "continue"]
    wrapper = ["-iex", f"set exec-wrapper env LD_PRELOAD={harness.LIBRARY} PREPROF_MODE={profiled[-2]}"]
    printed = run(*gdb, *wrapper, program) if who == "program" else run(*profiled, *gdb, program)
    assert re.search(r"(?s)Breakpoint 1, .* in main \(\).*done\n.*exited normally", printed.stdout)
    assert "received signal" not in printed.stdout
    assert time_ms(folded("--state", "running"), ";churn") > 200


def test_beside_jemalloc(profiled):
    jemalloc = {"LD_PRELOAD": installed("usr/lib/*/libjemalloc.so.2"), "MALLOC_CONF": "background_thread:true"}
    behaves_the_same(profiled, build(OVERFLOW), env=jemalloc)
    assert share(sensible_profile(), ";churn;") > 50
    assert "libjemalloc" in preprof("report", "--modules").stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_with_address_sanitizer(profiled, compiler):
    subprocess.run([need(compiler), *harness.FLAGS, "-w", "-fsanitize=address", ROOT / OVERFLOW], check=True)
    behaves_the_same(profiled, "./a.out")
    assert share(sensible_profile(), ";churn;") > 50
    assert "heap-buffer-overflow" in run(*profiled, "./a.out", "overflow", status=1).stderr


def test_make(profiled):
    """This project's own build; the quick form stops after two files."""
    tracked = shutil.ignore_patterns(".git", "build", "build-[!a]*", "node_modules", "autom4te.cache", "preprof.data")
    shutil.copytree(ROOT, "source", ignore=tracked)
    targets = [] if LONG else ["unwind/dwarf/cfi.o", "unwind/dwarf/expression.o"]
    run("sh", "-c", "cp -rp source copy && cd copy && ./configure -q")
    run(*profiled, "make", "-C", "copy", "-j2", *targets, timeout=900)
    processes = figures("report", "--processes")["processes"]
    assert any(re.search(r"/cc1 .*unwind/dwarf/cfi\.c", process["command"]) for process in processes)
    assert share(sensible_profile(), ";main;toplev::main") > 50
