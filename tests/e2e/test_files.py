"""What preprof writes, and what it quotes, is of no use to other users. Nor does it get in the program's way."""
import base64
import json
import os
import re
import shutil
import signal
import stat
import subprocess
import zlib
from pathlib import Path

import pytest

import dotnet
import harness
import live
import synthetic
from harness import AS_NOBODY, PREFIX, PREPROF, build, folded, info, preloaded, preprof, run, time_ms

needs_root = pytest.mark.skipif(not harness.IS_ROOT, reason="needs a second user")
NOBODY, STRANGER = 65534, 65533
BUSY = "tests/programs/record/busy.c"
ROTATING = {"PREPROF_PAUSED": 0, "PREPROF_ROTATE": "200ms"}
FOREIGN = "another user's symbolic link"
READ_ONLY = "python3 -c 'import ctypes; exit(ctypes.CDLL(None).mount(0, b\"disk\", 0, 33, 0))'"  # MS_REMOUNT, MS_RDONLY
WRITERS = [["export", "-f", "html"], ["export", "-f", "perf"], ["archive"], ["diff", "preprof.data"]]


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def plant_link(name, target):
    os.symlink(target, name)
    os.chown(name, STRANGER, STRANGER, follow_symlinks=False)


def write(words, path, **options):
    return preprof(*words, "preprof.data", "-o", path, **options)


def the_run():
    folder, = Path("preprof.data").iterdir()
    return folder


def await_pieces(pattern, count):
    harness.until(lambda: len(list(the_run().glob(pattern))) >= count, f"{count} of {pattern}")


def end(process):
    process.stdin.close()
    assert process.wait() == 0


def notes(*words, **options):
    return " ".join(preprof("info", *words, **options).stdout.split())


@pytest.fixture
def home(folder):
    """A folder of the ordinary user's, with a file, within a shared one that has that user's recording."""
    folder.chmod(0o1777)
    preloaded(build(BUSY, output="busy"))
    run("sh", "-c", "mkdir -m 700 home; echo precious >home/notes")
    yield
    assert os.listdir("home") == ["notes"] and Path("home/notes").read_text() == "precious\n"


@needs_root
@pytest.mark.parametrize("root", [False, True], ids=["user", "root"])
def test_no_command_writes_through_a_strangers_link(home, root):
    plant_link("last", "home/notes")
    plant_link("middle", "home")
    plant_link("dangling", "home/new")
    run("ln", "-s", "middle/notes", "own", root=root)
    with live.service() as process:
        for path in "last", "middle/notes", "middle/new", "dangling", "own":
            for words in WRITERS:
                assert FOREIGN in write(words, path, root=root, status=1).stderr
            assert FOREIGN in live.collect(process, output=path, root=root, status=1).stderr
        assert FOREIGN in live.collect(process, output="middle/deeper/", root=root, status=1).stderr


@needs_root
def test_the_library_writes_through_no_strangers_link(home):
    plant_link("link", "home")
    for starter in [PREPROF, "record"], [PREFIX / "bin/preprof-run"]:
        done = run(*starter, "-o", "link/deeper", "echo", "ran")
        assert done.stdout == "ran\n" and FOREIGN in done.stderr
    preloaded(build("tests/programs/live/churn.c"), input="", status=None,
              env={"PREPROF_OUTPUT": "other", "PREPROF_JITDUMP": "link", "PREPROF_SOCKET_DIR": "link"})
    assert "jitdump for perf could not be written" in notes("other") and "socket could not be made" in notes("other")


@needs_root
def test_a_strangers_file_or_pipe_gets_nothing(home):
    os.mkfifo("pipe")
    Path("file").touch()
    for name in "pipe", "file":
        os.chown(name, STRANGER, STRANGER)
        os.chmod(name, 0o666)
    with live.service() as process, open("file", "rb") as held:
        for name in "pipe", "file":
            assert f"another user's {name}" in live.collect(process, output=name, status=1).stderr
            assert f"another user's {name}" in write(["archive"], name, status=1).stderr
        assert "another user's pipe" in write(["archive"], "pipe", root=True, status=1).stderr
        live.collect(process, output="file", duration="50ms", root=True)
        assert held.read() == b"" and (Path("file").owner(), mode("file")) == ("root", 0o600)


def test_the_users_own_links_pipes_and_descriptors_are_written_to():
    preloaded(build(BUSY))
    want = preprof("export", "-f", "folded").stdout
    done = run("bash", "-ec", """
        export=("$0" export -f folded -o)
        mkdir real; ln -s real middle; ln -s middle/new last; mkfifo pipe
        "${export[@]}" last; cat real/new; test -L last
        cat pipe & "${export[@]}" pipe; wait
        "${export[@]}" /dev/stdout
        "${export[@]}" >(cat); wait $!
        "${export[@]}" /dev/fd/3 3>three; cat three
        "${export[@]}" /dev/null""", PREPROF)
    assert done.stdout == 5 * want


def test_a_command_that_is_killed_leaves_no_part_of_its_output():
    preloaded(build(BUSY))
    before = os.listdir()
    run(harness.need("strace"), "-o", "/dev/null", "-e",
        "inject=write:signal=KILL", PREPROF, "archive", "-o", "all.tar", status=-signal.SIGKILL)
    assert os.listdir() == before


@pytest.mark.parametrize("umask", ["000", "022", "777"])
def test_recordings_captures_and_archives_are_private_whatever_the_umask(umask):
    masked = ["sh", "-c", f'umask {umask}; exec "$@"', "sh"]
    run("sh", "-c", "umask 0; touch capture all.tar")
    settings = live.paused(PREPROF_PAUSED=0, PREPROF_SOCKET_DIR="sockets", PREPROF_OUTPUT="deep/er")
    program = build("tests/programs/live/churn.c")
    with live.ready(*masked, "env", *(f"{name}={value}" for name, value in settings.items()), program) as process:
        run(*masked, PREPROF, "collect", "-p", process.pid, "-d", "50ms", "-o", "capture", env=live.own())
        run(*masked, PREPROF, "archive", "-o", "all.tar", "deep/er")
        made = [Path("capture"), Path("all.tar"), Path("deep"), *Path("deep").rglob("*"), *Path("sockets").iterdir()]
        assert any(path.suffix == ".dump" for path in made)
        assert [mode(path) for path in made] == [0o700 if path.is_dir() else 0o600 for path in made]


@needs_root
def test_children_that_drop_root_are_recorded_and_roots_files_stay_roots():
    program = build(BUSY)
    preprof("record", "--", "sh", "-c", f"{' '.join(AS_NOBODY)} sh -c '{program}; {program}; :'; {program}", root=True)
    facts = info(root=True)
    assert facts["complete"] and 550 < time_ms(folded(root=True), "spin") < 700
    assert the_run().owner() == "root" and [path.name for path in the_run().glob("user-*")] == [f"user-{NOBODY}"]
    roots = next(the_run().glob("*.preprof"))
    for words in ["cat", roots], ["rm", "-f", roots], ["ls", the_run()], ["touch", the_run() / "1-2.preprof"], \
            ["mv", the_run() / f"user-{NOBODY}", the_run() / "user-1"]:
        assert run(*words, status=None).returncode != 0
    assert time_ms(folded(the_run() / f"user-{NOBODY}"), "spin") > 350
    preprof("archive", "-o", "all.tar", root=True)
    assert folded("all.tar", root=True) == folded(root=True)


@needs_root
def test_a_passing_user_gets_nothing():
    with live.service("seteuid", env=ROTATING, root=True) as process:
        end(process)
    assert mode(the_run()) == 0o700 and {path.owner() for path in the_run().iterdir()} == {"root"}


@needs_root
def test_nginx_is_recorded_whole_with_the_workers_that_it_starts_later(folder):
    paths = "".join(f"{kind}_temp_path {folder}; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(f"user nobody nogroup; daemon off; pid pid; worker_processes 2; events {{}} "
                                  f"http {{ access_log off; {paths} server {{ listen unix:{folder}/web; }} }}")
    with live.running(PREFIX / "bin/preprof-run", "--rotate", "200ms", "--mode", "wall", harness.need("nginx"),
                      "-p", folder, "-c", "nginx.conf", "-e", "stderr", root=True) as master:
        harness.until(Path("pid").exists, "nginx")
        await_pieces("user-*/*-2.preprof", 2)
        master.send_signal(signal.SIGHUP)
        await_pieces("user-*/*-2.preprof", 4)
        master.send_signal(signal.SIGQUIT)
        assert master.wait() == 0
    facts = info(root=True)
    assert facts["complete"] and len(facts["processes"]) == 5 and "Not rotated" not in notes(root=True)


def test_a_user_cannot_add_to_one_of_roots_processes():
    synthetic.Recording(pid=7).run("real", 10).save("run")
    synthetic.Recording("forged", pid=7).run("forged", 10).save(f"run/user-{NOBODY}")
    synthetic.Recording(pid=8).run("private", 10).save("private")
    os.symlink("../../private/8.preprof", f"run/user-{NOBODY}/8.preprof")
    preprof("archive", "-o", "all.tar", "run")
    for name in "run", "all.tar":
        assert folded("--command", "app", name) == {"real": 10} and len(folded(name)) == 2


@needs_root
def test_a_user_cannot_push_out_roots_pieces_with_false_ones():
    settings = {"PREPROF_KEEP": 3}
    preloaded(*AS_NOBODY, "true", env=settings, root=True)
    roots = list(the_run().glob("*.preprof"))
    run("touch", "-d", "tomorrow", *(the_run() / f"user-{NOBODY}/7-1000000000-{n}.preprof" for n in range(1, 9)))
    preloaded("true", env={**settings, "PREPROF_ROTATE": "1h"}, root=True)
    assert roots and all(path.exists() for path in roots)


@needs_root
def test_a_process_that_cannot_reach_the_run_keeps_its_file_and_says_so(folder):
    folder.chmod(0o700)
    with live.service("setuid", "work", env=ROTATING, root=True) as process:
        harness.until(lambda: "Not rotated" in notes(root=True), "the note")
        live.let_run(process, 200)
        end(process)
    assert info(root=True)["complete"] and time_ms(folded(root=True), "hot_loop") > 180


@needs_root
def test_nothing_is_left_in_a_jail_and_no_folder_is_held(folder):
    with live.service(env={**ROTATING, "PREPROF_SOCKET_DIR": "sockets"}, root=True) as process:
        await_pieces("*.preprof", 2)
        twins = [Path(f"jail{folder}", name) for name in (the_run(), "sockets")]
        for twin in twins:
            twin.mkdir(parents=True)
        live.order(process, "chroot")

        def holds_no_folder():
            held = [fd for task in live.tasks(process) for fd in (task / "fd").iterdir()]
            return all(not fd.is_dir() or str(fd.resolve()).startswith("/proc/") for fd in held)

        harness.until(holds_no_folder, "the end of a round", timeout=10)
        live.order(process, "fork")
        assert [os.listdir(twin) for twin in twins] == [[], []]
        end(process)
    assert [os.listdir(twin) for twin in twins] == [[], []]


@needs_root
@pytest.mark.parametrize("command", ["umount disk", READ_ONLY], ids=["unmount", "read-only"])
def test_the_program_can_unmount_the_file_system_that_it_is_recorded_to(command):
    if run("unshare", "--mount", "true", root=True, status=None).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    Path("script").write_text(f"sleep 60 & {command}; status=$?; kill $!; exit $status")
    run("unshare", "--mount", "sh", "-ec", """
        mkdir disk; mount -t tmpfs none disk
        "$0" -o disk/out sh script""", PREFIX / "bin/preprof-run", root=True)


@needs_root
def test_the_recording_goes_on_if_the_file_system_stays_busy():
    if run("unshare", "--mount", "true", root=True, status=None).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    run("unshare", "--mount", "sh", "-ec", """
        mkdir disk; mount -t tmpfs none disk
        "$0" -o disk/out sh -ec 'exec 3>disk/held; umount disk && exit 1; sleep 1; :'
        cp -r disk/out preprof.data""", PREFIX / "bin/preprof-run", root=True)
    assert "was interrupted" in notes(root=True) and info(root=True)["processes"][0]["exit_status"] == 0


def holds(path, text):
    return any(text.encode(encoding) in Path(path).read_bytes() for encoding in ("utf-8", "utf-16-le"))


def test_no_secret_is_recorded_or_served():
    build(BUSY, "-static", output="static")
    spawn = "import os; os.waitpid(os.posix_spawn('./static', ['static', '--key', 'hunter' + '2', 'spawned'], {}), 0)"
    preprof("record", "--", "sh", "-c", 'TOKEN=hunter2 ./static -Ddb.password=hunter2 forked; python3 -c "$0"; '
            "exec ./static x://a:hunter2@b last", spawn)
    assert not any(holds(path, "hunter2") for path in the_run().iterdir())
    commands = [process["command"] for process in info()["processes"]]
    for command in "./static '-Ddb.password=***' forked", "static --key '***' spawned", "./static 'x://a:***@b' last":
        assert command in commands

    with live.ready(build("tests/programs/live/service.c"), "--secret=hunter2", "plain", env=live.paused()) as process:
        entry, = json.loads(live.preprof("ps", "--json").stdout)["processes"]
        live.collect(process, duration="50ms")
    assert entry["command"].endswith(" '--secret=***' plain")
    assert holds("capture", "plain") and not holds("capture", "hunter2")


def test_the_secrets_in_an_older_recording_are_not_shown():
    synthetic.Recording("app --token hunter2 plain").run("main", 10).save("old")
    assert info("old")["processes"][0]["command"] == "app --token '***' plain"


def test_dotnets_own_trace_keeps_no_secret():
    words = [*dotnet.build("tests/programs/live/Busy.cs"), "plain", "--password", "two hunter2"]
    with live.ready(*words) as process:
        live.collect(process, output="capture.nettrace", duration="100ms")
    assert not holds("capture.nettrace", "hunter2") and info("capture.nettrace")["complete"]
    assert info("capture.nettrace")["processes"][0]["command"].endswith("plain --password '***'")

    preloaded(*dotnet.build("tests/programs/runtimes/Faults.cs"), "--password=hunter2")
    piece, = the_run().glob("*.preprof")
    assert "--password=***".encode("utf-16-le") in piece.read_bytes() and not holds(piece, "hunter2")


@needs_root
def test_the_page_quotes_only_what_the_recorded_user_could_read(folder):
    def is_quoted(*inputs, text=b"the hot line"):
        page = preprof("export", "-f", "html", "-o", "-", *inputs, root=True).stdout
        packed = re.findall(r">([A-Za-z0-9+/=\s]{40,})</script>", page)
        assert packed
        return any(text in zlib.decompress(base64.b64decode(part)) for part in packed)

    Path("sources").mkdir()
    source = Path(shutil.copy(harness.ROOT / "tests/programs/views/phases.c", "sources")).resolve()
    program = build(source)
    preloaded(program, 50, 50)
    preprof("archive", "-o", "users.tar")
    preprof("record", "-o", "roots", program, 50, 50, root=True)
    preprof("record", "-o", "dropped", *AS_NOBODY, program, 50, 50, root=True)
    shutil.copytree("roots", "claimed")
    subprocess.run(["chown", "-R", "nobody", "claimed"], check=True)
    users = ["preprof.data", "users.tar", "dropped", "claimed"]
    assert all(map(is_quoted, users))
    for closed in source, source.parent:
        before = mode(closed)
        closed.chmod(0o700)
        assert is_quoted("roots") and not any(map(is_quoted, users))
        closed.chmod(before)

    assert "the hot line" in preprof("annotate", "spin", "dropped", root=True).stdout
    source.chmod(0o700)
    assert "the hot line" not in preprof("annotate", "spin", "dropped", root=True).stdout
    assert is_quoted("dropped", text=b"of first at 0x")
    program.chmod(0o711)
    assert is_quoted("roots", text=b"of first at 0x") and not is_quoted("dropped", text=b"of first at 0x")

    source.symlink_to(source.rename(folder / "shadow"))
    assert not is_quoted("roots")


def test_wide_damage_costs_a_small_part_of_a_recording_and_invents_nothing():
    with live.service("wander", env={"PREPROF_PAUSED": 0}) as process:
        harness.until(lambda: sum(path.stat().st_size for path in the_run().iterdir()) > 6 << 20, "samples")
        end(process)
    piece, = the_run().iterdir()
    data, whole = bytearray(piece.read_bytes()), folded()
    data[len(data) // 4:len(data) // 4 + 40000] = bytes(40000)
    Path("damaged").write_bytes(data)
    left = folded("damaged")
    assert 0.6 * sum(whole.values()) < sum(left.values()) < sum(whole.values())
    assert all(ms <= whole[stack] for stack, ms in left.items())
    assert re.search(r"is damaged after byte \d+; .* are lost, and the rest is used", preprof("info", "damaged").stderr)
    assert not info("damaged")["complete"] and info("damaged")["lost_us"] > 0
