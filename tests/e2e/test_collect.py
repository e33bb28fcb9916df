"""ps and collect on processes that have preprof in them."""
import contextlib
import json
import os
import shutil
import signal
import time
import types
from pathlib import Path

import pytest

import dotnet
import harness
import live

WITH_FILE = {"PREPROF_SOCKET_DIR": "."}
STRANGER = ["setpriv", "--reuid=65533", "--regid=65533", "--clear-groups"]
needs_root = pytest.mark.skipif(not harness.IS_ROOT, reason="needs a second user")


def listed(*words, **options):
    return json.loads(live.preprof("ps", "--json", *words, **options).stdout)["processes"]


def stop(client):
    client.send_signal(signal.SIGINT)
    assert client.wait() == 0
    return client.stderr.read()


def test_a_paused_process_gives_samples_to_the_capture_alone():
    with live.service("work") as process:
        entry, = listed()
        assert (entry["pid"], entry["state"], entry["command"]) == (process.pid, "paused", "./program")
        assert f"{process.pid}" in live.preprof("ps").stdout
        live.let_run(process, 200)
        before_ms = live.cpu_ms(process)
        with live.collecting(process, "capture") as client:
            assert listed()[0]["captures"] == 1
            live.let_run(process, 300)
            assert "preprof report capture" in stop(client)
        most_ms = live.cpu_ms(process) - before_ms
        live.order(process, "exit")
        assert process.wait() == 7
    stacks = harness.folded("capture")
    assert harness.share(stacks, "work;hot_loop") > 95 and 240 < sum(stacks.values()) < most_ms + 40
    assert harness.info("capture")["complete"]
    assert harness.info("preprof.data")["samples"] == 0
    assert not live.sockets() and not listed()


def test_a_paused_process_does_not_wake_before_or_after_a_capture():
    def switches():
        return sum(live.status_number(task, "voluntary_ctxt_switches") for task in live.tasks(process))

    def stays_asleep():
        before = switches()
        time.sleep(0.7)
        return switches() == before

    with live.service(env={"PREPROF_ROTATE": "100ms"}) as process:
        harness.until(stays_asleep, "rest", timeout=5)
        live.collect(process, "--mode", "wall", duration="100ms")
        harness.until(stays_asleep, "rest", timeout=5)


def test_each_capture_and_the_file_have_their_own_mode():
    with live.service("work", env={"PREPROF_PAUSED": 0, "PREPROF_RATE": 50}) as process:
        with live.collecting(process, "wall", "--mode", " WALL", "-F", "200") as wall:
            with live.collecting(process, "cpu") as cpu:
                live.let_run(process, 300)
                stop(cpu)
            stop(wall)
        live.order(process, "exit")
    assert (harness.info("wall")["mode"], harness.info("wall")["rate_hz"]) == ("wall", 200)
    assert 40 < harness.share(harness.folded("wall"), "await_order") < 60
    assert harness.info("cpu")["samples"] > 35
    for name, rate_hz in ("cpu", 200), ("preprof.data", 50):
        assert (harness.info(name)["mode"], harness.info(name)["rate_hz"]) == ("cpu", rate_hz)
        assert harness.share(harness.folded(name), "hot_loop") > 90


@pytest.mark.parametrize("ending, words, is_complete",
                         [("exit", "exited", True), ("exec", "exec", True), ("kill", "died", False)])
def test_a_capture_survives_the_end_of_its_process(ending, words, is_complete):
    with live.service("work") as process, live.collecting(process, "capture") as client:
        live.let_run(process, 400)
        process.kill() if ending == "kill" else live.order(process, ending)
        assert process.wait() == {"exit": 7, "exec": 0, "kill": -9}[ending]
        assert client.wait() == 0 and words in client.stderr.read()
    assert harness.time_ms(harness.folded("capture"), "hot_loop") > 100
    assert harness.info("capture")["complete"] == is_complete
    assert "no process" in live.collect(process, status=1).stderr
    assert not listed() and not live.sockets()


def test_a_capture_goes_on_through_a_failed_exec_and_the_loss_of_the_sockets_file():
    with live.service("work", env=WITH_FILE) as process, live.collecting(process, "capture") as client:
        live.order(process, "exec-nothing")
        live.let_run(process, 200)
        live.socket_files()[0].unlink()
        stop(client)
    assert harness.info("capture")["complete"] and harness.info("capture")["weight_us"] > 150000


def test_a_process_can_be_captured_again_after_it_changes_namespaces():
    with live.service() as process:
        with live.collecting(process, "first") as client:
            live.order(process, "unshare")
            assert client.wait() == 0
        assert "namespaces" in harness.preprof("info", "first").stdout
        live.collect(process, "--mode", "wall", duration="100ms")
    assert harness.info("capture")["samples"] > 0


def test_a_forked_child_has_a_socket_of_its_own():
    with live.service() as process, live.collecting(process, "parent", "--mode", "wall") as client:
        child = types.SimpleNamespace(pid=live.order(process, "fork"))
        live.order(process, "work")
        assert {entry["pid"]: entry["captures"] for entry in listed()} == {process.pid: 1, child.pid: 0}
        live.collect(child)
        stop(client)
        process.stdin.close()
        assert process.wait() == 0
    assert harness.share(harness.folded("capture"), "hot_loop") > 90
    assert harness.share(harness.folded("parent"), "hot_loop") == 0
    assert not live.sockets()


@pytest.mark.parametrize("name", ["odd né;folder", "deep/" + "x" * 150])
def test_the_socket_is_found_in_any_folder(folder, name):
    with live.service("work", env={"PREPROF_SOCKET_DIR": name}) as process:
        assert not listed()
        entry, = listed("--socket-dir", name)
        assert Path(entry["socket"]).resolve().parent == folder / name
        live.collect(process, output="saved/", duration="200ms")
        live.preprof("collect", "--socket", entry["socket"], "-d", "200ms", "-o", "saved")
    assert len(os.listdir("saved")) == 2 and harness.info("saved")["samples"] > 0


def test_a_restart_clears_what_a_killed_process_left_and_no_more():
    with live.service(env=WITH_FILE) as neighbour:
        with live.service(env=WITH_FILE) as killed:
            assert len(live.sockets()) == 2
        assert live.sockets(killed.pid)
        with live.service(env=WITH_FILE) as process:
            assert set(live.sockets()) == {*live.sockets(neighbour.pid), *live.sockets(process.pid)}
            assert len(listed()) == 2


@needs_root
def test_a_process_in_a_container_is_found_and_captured_from_outside():
    """All of it runs in namespaces of its own, where `ps --all` can meet no process but ours."""
    isolated = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--net"]
    if harness.run(*isolated, "true", root=True, status=None).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    harness.build("tests/programs/live/service.c")
    shutil.copy(harness.PREPROF, ".")
    shutil.copy(harness.LIBRARY, ".")
    os.mkfifo("answers")
    inside = "mount -t tmpfs none /tmp; LD_PRELOAD=./libpreprof.so PREPROF_PAUSED=1 PREPROF_OUTPUT=/tmp exec ./program"
    script = f"""
        mount -t tmpfs none /tmp
        (echo work; sleep 100) | {" ".join(isolated)} sh -c '{inside}' >answers &
        exec <answers; read _; read inner
        ./preprof ps --json >listed
        ./preprof collect -p $(pgrep -x program) -d 300ms -o capture && echo $inner $(pgrep -x program)
    """
    inner, outer = map(int, harness.run(*isolated, "sh", "-c", script, root=True).stdout.split())
    entry, = json.loads(Path("listed").read_text())["processes"]
    assert (inner, entry["pid"]) == (1, outer) and "/preprof-1-" in entry["socket"]
    assert harness.info("capture", root=True)["samples"] > 0


def test_a_ninth_capture_is_refused_and_leaves_its_output_alone():
    Path("precious").write_text("earlier")
    Path("precious").chmod(0o666)
    with live.service() as process, contextlib.ExitStack() as stack:
        for _ in range(8):
            connection = stack.enter_context(live.begin(process, live.collect_request())[0])
        assert "as many captures" in live.collect(process, output="precious", status=1).stderr
        assert Path("precious").read_text() == "earlier"
        connection.close()
        live.collect(process, duration="50ms")


@pytest.mark.parametrize("words", [["-p", "x"], ["-p", "1", "--socket", "s"], [], ["--socket", "s", "-F", "0"],
                                   ["--socket", "s", "-d", "soon"], ["--socket", "s", "--mode", "heap"],
                                   ["--socket", "s", "--buffer-mb", "0"]])
def test_a_bad_option_is_refused(words):
    live.preprof("collect", "-o", "capture", *words, status=2)
    assert not Path("capture").exists()


def test_the_client_checks_whom_it_reached():
    with live.service(env=WITH_FILE) as process, live.running("sleep", "60") as other:
        assert "preprof-run --paused" in live.collect(other, status=1).stderr
        live.socket_files()[0].rename(f"preprof-{other.pid}-1-socket")
        assert f"belongs to process {process.pid}" in live.collect(other, status=1).stderr


def test_a_killed_process_leaves_nothing_in_tmpdir():
    os.mkdir("scratch")
    os.chmod("scratch", 0o777)
    settings = {"TMPDIR": os.path.abspath("scratch")}
    with live.service("work", env=settings) as process:
        entry, = listed(env=settings)
        assert entry["socket"].startswith(f"@{settings['TMPDIR']}/preprof-{process.pid}-") and not listed()
        live.preprof("collect", "--socket", entry["socket"], "-d", "100ms", "-o", "capture")
    assert not os.listdir("scratch") and not listed(env=settings) and harness.info("capture")["samples"] > 0


def answer_to_stranger(address):
    """What the process says to another user who connects: bytes, or the name of an error."""
    script = ("import socket, sys\ns = socket.socket(socket.AF_UNIX)\ns.connect(sys.argv[1].replace('@', '\\0', 1))\n"
              "print(s.recv(99).hex())")
    done = harness.run(*STRANGER, "python3", "-c", script, address.replace("\0", "@"), root=True, status=None)
    return done.stderr.splitlines()[-1].split(":")[0] if done.returncode else bytes.fromhex(done.stdout)


@needs_root
@pytest.mark.parametrize("settings", [{}, WITH_FILE], ids=["abstract", "file"])
def test_another_user_is_refused(settings):
    with live.service(env=settings) as process:
        done = harness.run(*STRANGER, harness.PREPROF, "collect", "-p", process.pid, "-d", "1", "-o", "capture",
                           env=live.own(), root=True, status=1)
        assert "permission denied" in done.stderr and not Path("capture").exists()
        assert '"pid"' not in harness.run(*STRANGER, harness.PREPROF, "ps", "--json", env=live.own(), root=True).stdout

        # The server refuses too, when no file's mode does.
        for path in live.socket_files():
            assert path.stat().st_mode & 0o777 == 0o600
            path.chmod(0o666)
        assert answer_to_stranger(*live.sockets()) == live.message(live.ERROR, (0x80070005).to_bytes(4, "little"))
        live.collect(process, duration="50ms", root=True)


@needs_root
def test_a_user_namespace_lets_no_stranger_pass_for_the_user():
    """Without a map of ids, the process and all of its callers look like one user."""
    with live.service("unshare") as process:
        live.collect(process, duration="50ms")
        live.collect(process, duration="50ms", root=True)
        path, = Path().glob("preprof.data/*/preprof-*-socket")
        assert not live.sockets() and answer_to_stranger(str(path)) == "PermissionError"


@needs_root
def test_a_stranger_who_keeps_calling_wakes_the_process_no_more_than_sampling_would():
    script = ("import socket, sys, time\nend = time.monotonic() + 0.5\nwhile time.monotonic() < end:\n"
              "    s = socket.socket(socket.AF_UNIX); s.connect('\\0' + sys.argv[1]); s.recv(99); s.close()")

    def wakes():
        return sum(live.status_number(task, "voluntary_ctxt_switches") for task in live.tasks(process))

    with live.service() as process:
        before = wakes()
        harness.run(*STRANGER, "python3", "-c", script, live.sockets()[0][1:], root=True)
        assert wakes() - before < 50
        live.collect(process, duration="50ms")


@needs_root
@pytest.mark.parametrize("settings", [{}, WITH_FILE], ids=["abstract", "file"])
def test_the_socket_follows_a_process_that_drops_root(folder, settings):
    folder.chmod(0o1777)
    with live.service("work", env=settings, root=True) as process:
        assert "permission denied" in live.collect(process, status=1).stderr
        live.order(process, "setuid")
        live.collect(process)
        assert listed(root=True)[0]["uid"] == 65534
        live.order(process, "exit")
        assert process.wait() == 7
    assert harness.share(harness.folded("capture"), "hot_loop") > 90 and not live.sockets()


def jit_command(runtime):
    source = harness.ROOT / "tests/programs/live"
    if runtime == "node":
        return [harness.need("node"), "--no-concurrent-recompilation", "--no-turbo-inlining",
                shutil.copy(source / "busy.js", ".")]
    if runtime == "dotnet":
        return dotnet.build(source / "Busy.cs")
    harness.run(harness.need("mcs"), "-optimize", "-out:busy.exe", source / "Busy.cs", root=True)
    return [harness.need("mono"), "busy.exe"]


@pytest.mark.parametrize("runtime", ["mono", "node", "dotnet"])
def test_code_older_than_the_capture_is_named_by_the_rundown_alone(runtime):
    env = live.paused(DOTNET_TieredCompilation=0, PREPROF_GC_EVENTS="none")  # events would swamp the sizes
    with live.ready(*jit_command(runtime), env=env) as process:
        live.collect(process, "--no-rundown", output="without")
        live.collect(process, output="with")
        with live.collecting(process, "killed") as client:
            live.let_run(process, 400)
            process.kill()
            assert client.wait() == 0
    for name in "with", "killed":
        assert harness.share(harness.folded(name), "(?i)compiledEarly") > 30
    assert harness.share(harness.folded("without"), "(?i)compiledEarly") == 0
    assert Path("without").stat().st_size < Path("with").stat().st_size
