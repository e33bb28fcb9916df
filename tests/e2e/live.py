"""Running programs that are captured while they run. Every socket is in, or named after, the test's folder."""
import contextlib
import fnmatch
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import harness

MAGIC = b"DOTNET_IPC_V1\0"
STOP, COLLECT, COLLECT2, STATUS, OK, ERROR = 0x0201, 0x0202, 0x0203, 0x5001, 0xFF00, 0xFFFF


def own(**more):
    """The variables that keep both kinds of socket, and the search for them, in the working directory."""
    return {"TMPDIR": os.getcwd(), **more}


@contextlib.contextmanager
def running(*words, env=None, root=False):
    process = subprocess.Popen(harness.command_line(words, own(**(env or {})), root), text=True, errors="replace",
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def ready(*words, **options):
    """Run a program that prints "ready"."""
    with running(*words, **options) as process:
        assert process.stdout.readline() == "ready\n", process.stderr.read()
        yield process


def paused(**more):
    return {"LD_PRELOAD": harness.LIBRARY, "PREPROF_PAUSED": 1, **more}


def preprof(*words, env=None, **options):
    return harness.preprof(*words, env=own(**(env or {})), **options)


def collect(process, *words, output="capture", duration="500ms", **options):
    return preprof("collect", "-p", process.pid, "-d", duration, "-o", output, *words, **options)


@contextlib.contextmanager
def collecting(process, output, *words):
    """A `collect` with no duration, which has begun."""
    with running(harness.PREPROF, "collect", "-p", process.pid, "-o", output, *words) as client:
        line = client.stderr.readline()
        assert "capturing" in line, line
        yield client


@contextlib.contextmanager
def recording(process, *words, under=(), **options):
    """A `record -p` that has begun."""
    with running(*under, harness.PREPROF, "record", "-p", process.pid, *words, **options) as record:
        line = record.stderr.readline()
        assert "recording" in line, line
        harness.until(lambda: list(Path().glob(f"preprof.data/*-{record.pid}/**/{process.pid}-*")), "the first file")
        yield record


def stop(record, number=signal.SIGINT):
    """End a `record -p`, which must succeed. Returns what it said."""
    record.send_signal(number)
    said = record.stderr.read()
    assert record.wait() == 0, said
    return said


def socket_files(pid="*"):
    return sorted(Path().glob(f"preprof-{pid}-*-socket"))


def sockets(pid="*"):
    """The addresses of both kinds, as Python takes them: an abstract one begins with a NUL."""
    bound = {line.split()[-1] for line in Path("/proc/net/unix").read_text().splitlines()}
    abstract = fnmatch.filter(bound, f"@{os.getcwd()[:60]}/preprof-{pid}-*-socket")
    return sorted("\0" + name[1:] for name in abstract) + [str(path) for path in socket_files(pid)]


def message(command, payload=b""):
    return MAGIC + struct.pack("<H", 20 + len(payload)) + struct.pack(">H", command) + bytes(2) + payload


def text(words):
    return struct.pack("<I", len(words) + 1) + (words + "\0").encode("utf-16-le")


def collect_request(arguments="", buffer_mb=16, rundown=None):
    """CollectTracing, or CollectTracing2 if the rundown is chosen."""
    choice = b"" if rundown is None else bytes([rundown])
    provider = struct.pack("<IQI", 1, 0, 4) + text("preprof") + text(arguments)
    return message(COLLECT2 if choice else COLLECT, struct.pack("<II", buffer_mb, 1) + choice + provider)


def connect(process):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(harness.until(lambda: sockets(process.pid), "the socket")[0])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 60, 0))
    return connection


def reply(connection):
    """The command and the payload."""
    header = connection.recv(20, socket.MSG_WAITALL)
    assert header.startswith(MAGIC)
    size, = struct.unpack_from("<H", header, 14)
    return struct.unpack_from(">H", header, 16)[0], connection.recv(size - 20, socket.MSG_WAITALL)


def ask(process, request):
    with connect(process) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return reply(connection)


def begin(process, request):
    """The connection of a new capture, and its id as bytes."""
    connection = connect(process)
    connection.sendall(request)
    command, session = reply(connection)
    assert command == OK, session.hex()
    return connection, session


def finish(process, connection, session, output):
    assert ask(process, message(STOP, session)) == (OK, session)
    with connection, connection.makefile("rb") as stream:
        Path(output).write_bytes(stream.read())


def captures(process):
    return ask(process, message(STATUS))[1][10]


def cpu_ms(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def let_run(process, ms):
    """Wait until the process has used that much more CPU time."""
    target = cpu_ms(process) + ms
    harness.until(lambda: cpu_ms(process) >= target, "the program to run")


def order(process, word):
    """Have tests/programs/live/service.c do something. Returns the id of the process that did."""
    print(word, file=process.stdin, flush=True)
    return int(process.stdout.readline() or 0)


@contextlib.contextmanager
def service(*orders, env=None, root=False):
    if not Path("program").exists():
        harness.build("tests/programs/live/service.c")
    with ready("./program", env=paused(**(env or {})), root=root) as process:
        for word in orders:
            order(process, word)
        yield process


def tasks(process):
    return list(Path(f"/proc/{process.pid}/task").iterdir())


def state_of(pid):
    """That of a process or a thread, as ps shows it. One that is gone counts as a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def states(process):
    return [state_of(task.name) for task in tasks(process)]


def status_number(folder, key):
    return int(Path(folder, "status").read_text().split(f"\n{key}:")[1].split()[0])


def holdings(process):
    """What a leak would add to: descriptors in all tables, timers, threads, and kilobytes mapped."""
    folder = Path(f"/proc/{process.pid}")
    timers = (folder / "timers").read_text().count("ID:") if (folder / "timers").exists() else 0
    descriptors = sum(len(os.listdir(task / "fd")) for task in tasks(process))
    return descriptors, timers, len(tasks(process)), status_number(folder, "VmSize")
