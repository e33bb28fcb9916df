"""Names outlive the binary: it is rebuilt, deleted, or only the profiled process could see it."""
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import harness
import live
from harness import folded, notes, preloaded, preprof, run, time_ms

SOURCE = harness.ROOT / "tests/programs/symbols/loader.c"
NO_ID = "-Wl,--build-id=none"
LARGE = "-DPADDING=200000"
NOTHING_KEPT = {"PREPROF_KEPT_MB": 0}
WHOLE, EXPORTED = r";outer;inner(;|$)", r";outer;\S+\+0x"
needs_root = pytest.mark.skipif(not harness.IS_ROOT, reason="it needs root")


def build(*flags, output="app"):
    """As the ordinary user, who can then replace it. The source's name is relative, and so are those of .dwo files."""
    for path in SOURCE, harness.ROOT / "tests/hosts/host.h":
        shutil.copy(path, ".")
    run("cc", "-O1", "-g", "-fno-optimize-sibling-calls", "loader.c", *flags, "-o", output)
    return f"./{output}"


def plugin(*flags, output="plugin.so"):
    return build("-shared", "-fPIC", "-DPLUGIN", *flags, output=output)


def rebuild(*flags, **options):
    """The same code at the same addresses, under another name of the same length."""
    return build("-DWORK=other", *flags, **options)


def has(pattern, *words, **options):
    stacks = folded(*words, **options)
    assert time_ms(stacks, "other") == 0
    return time_ms(stacks, pattern) > 0


def kept(program, root=False):
    return [path for path in harness.cache(root).glob("preprof/binaries/*/*.binary")
            if path.read_bytes() == Path(program).read_bytes()]


def copies():
    return sorted(path for path in Path("preprof.data").glob("2*/**/*") if path.suffix in (".binary", ".tables"))


def split_off_debug_file():
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")


@pytest.mark.parametrize("flags, after", [([], None), ([NO_ID], None), (["-gsplit-dwarf"], None),
                                          ([NO_ID], split_off_debug_file)])
def test_record_keeps_functions_and_lines_and_an_archive_carries_them(flags, after):
    for make in build, rebuild:
        make(*flags)
        if after:
            after()
        if make is build:
            preprof("record", "./app", "run")
    report = preprof("report", "--lines").stdout
    assert has(WHOLE) and re.search(r"loader\.c:24\b", report) and "lacks" not in report
    preprof("archive", "-o", "old.tar")
    shutil.rmtree(harness.cache())
    assert preprof("report", "--lines", "old.tar").stdout == report


def test_the_first_reading_keeps_a_bare_run_even_with_two_readers_at_once():
    build(NO_ID, LARGE, "-DMARK=1")
    run("cp", "app", "twin")
    run("touch", "-d", "1 hour ago", "twin")
    preloaded("sh", "-c", "./app run; ./app run; ./twin run")
    assert not harness.cache().exists()
    readers = [subprocess.Popen(harness.command_line([harness.PREPROF, "info"]), stdout=subprocess.DEVNULL)
               for _ in range(2)]
    assert [reader.wait() for reader in readers] == [0, 0]
    assert len(kept("app")) == 2 and not list(harness.cache().rglob("*.partial"))
    os.remove("app")
    os.remove("twin")
    assert has(WHOLE) and "not found" not in notes()


@pytest.mark.parametrize("flags, change", [([NO_ID], ["-DWORK=other"]), (["-g0"], ["-DWORK=other"]),
                                           ([NO_ID, "-g0", LARGE, "-DMARK=1"], ["-UMARK", "-DMARK=2"])])
def test_a_rebuild_is_never_taken_for_what_was_recorded(flags, change):
    preloaded(build(*flags), "run")
    run("mkdir", "old")
    run("cp", "app", "old")
    build(*flags, *change)
    assert not has("outer") and "/app has changed" in notes()
    assert has(WHOLE, "--symbols", "old")


def test_two_builds_without_id_at_one_path_keep_their_own_names_in_one_archive():
    for make in build, rebuild:
        preprof("record", make(NO_ID), "run")
    preprof("archive", "--all-runs", "-o", "both.tar")
    shutil.rmtree(harness.cache())
    os.remove("app")
    stacks = folded("both.tar")
    assert time_ms(stacks, WHOLE) > 0 and time_ms(stacks, ";outer;other") > 0


def test_an_unstripped_copy_names_a_stripped_binary_without_id():
    run("mkdir", "full")
    build(NO_ID, output="full/app")
    run("strip", "-o", "app", "full/app")
    preprof("record", "./app", "run")
    assert not has(WHOLE) and has(WHOLE, "--symbols", "full")


def test_record_keeps_a_binary_that_is_gone_before_the_run_ends():
    build()
    with live.running(harness.PREPROF, "record", "sh", "-c", "./app run; read _; rm app") as process:
        harness.until(lambda: kept("app"), "the copy")
        process.communicate("\n")
    assert has(WHOLE)


def test_collect_keeps_binaries_and_a_capture_carries_code_that_has_no_file():
    with live.ready(build(), f"memfd={plugin()}", "wait", env=live.paused()) as process:
        with live.collecting(process, "capture") as client:
            live.let_run(process, 100)
            client.send_signal(signal.SIGINT)
            assert client.wait() == 0
    os.remove("app")
    shutil.rmtree("preprof.data")
    assert has(r";main;.*outer;inner", "capture")


@pytest.mark.parametrize("flags", [[], [NO_ID, "-Wl,--hash-style=sysv"]])
def test_a_deleted_library_has_its_exported_names_and_all_forks_share_one_copy(flags):
    preloaded(build(), f"load={plugin(*flags)}", "unlink=plugin.so", "fork")
    plugin("-DWORK=other", *flags)
    stacks = folded()
    assert len({stack.split(";outer;")[1].split(";")[0] for stack in stacks if re.search(EXPORTED, stack)}) == 1
    assert [path.suffix for path in copies()] == [".tables"] and "only its exported functions" in notes()
    preprof("archive", "-o", "all.tar")
    assert folded("all.tar") == stacks


@pytest.mark.parametrize("steps", [["unlink=app", "run"], ["run", "unlink=app"], ["memfd=plugin.so", "run"]])
def test_a_file_that_the_process_can_still_open_is_copied_whole(steps):
    plugin("-DPADDING=5000000", "-DMARK=1")
    preloaded(build(), *steps)
    assert has(WHOLE) and "loader.c:24" in preprof("report", "--lines").stdout
    assert [(path.suffix, path.stat().st_mode & 0o777) for path in copies()] == [(".binary", 0o600)]


def test_a_library_that_is_unpacked_for_the_run_is_copied_and_no_other(folder):
    app, library = build(), plugin()
    preloaded(app, f"load={library}", "run", env=live.own())
    assert not copies()
    preloaded("sh", "-c", f"./app run; mv plugin.so new.so; ./app load={folder}/new.so run; rm new.so", env=live.own())
    assert "not found" not in notes() and len(copies()) == 1


def test_a_program_that_starts_in_another_mount_namespace_has_its_names():
    run("mkdir", "view")
    build()
    rebuild(output="view/app")
    script = "mount -t tmpfs none view && cp app view && exec view/app run"
    if run("unshare", "-rm", "true", status=None).returncode != 0:
        harness.missing("a kernel with user namespaces")
    preprof("record", "unshare", "-rm", "sh", "-c", script)
    os.remove("app")
    assert has(WHOLE) and len(copies()) == 1


def test_a_copy_leaves_most_of_a_small_disk_to_the_program():
    run("mkdir", "disk")
    build()
    plugin("-DPADDING=5000000", "-DMARK=1")
    script = """mount -t tmpfs -o size=6m none disk
        LD_PRELOAD="$0" PREPROF_OUTPUT=disk/out ./app memfd=plugin.so run
        head -c 3000000 /dev/zero >disk/data
        cp -r disk/out preprof.data"""
    if run("unshare", "-rm", "true", status=None).returncode != 0:
        harness.missing("a kernel with user namespaces")
    run("unshare", "-rm", "sh", "-ec", script, harness.LIBRARY)
    assert [path.suffix for path in copies()] == [".tables"]


@needs_root
@pytest.mark.parametrize("steps, pattern", [([], WHOLE), (["unlink=/plugin.so"], ";outer;")])
def test_a_library_in_a_jail_has_its_names(steps, pattern):
    run("mkdir", "jail")
    plugin(NO_ID, output="jail/plugin.so")
    preloaded(build(), "chroot=jail", "load=/plugin.so", *steps, "run", root=True)
    shutil.rmtree("jail")
    assert has(pattern, root=True) and has(";main;", root=True)


def test_a_copy_serves_every_piece_and_goes_with_the_last():
    rotating = {"LD_PRELOAD": harness.LIBRARY, "PREPROF_ROTATE": "100ms", "PREPROF_KEEP": 2}
    with live.ready(build(), f"memfd={plugin()}", "wait", env=rotating) as process:
        harness.until(lambda: not list(Path("preprof.data").glob(f"*/{process.pid}-*[0-9][0-9][0-9][0-9].preprof")),
                      "the first piece to go")
        (first,) = copies()
        process.communicate("\n")
    assert first.exists()
    for _ in range(3):
        run("./app", "run", env=rotating)
    assert not first.parent.exists()


def test_with_no_cache_the_output_folder_keeps_them_and_a_damaged_copy_is_replaced():
    homeless = {"XDG_CACHE_HOME": "/proc/none/cache"}
    assert "outlive" not in preprof("record", build(), "run", env=homeless).stderr
    (copy,) = [path for path in Path("preprof.data/.binaries").glob("*/*")
               if path.read_bytes() == Path("app").read_bytes()]
    os.truncate(copy, 5000)
    assert has(WHOLE, env=NOTHING_KEPT) and has(WHOLE, env=homeless)
    rebuild()
    assert has(WHOLE, env=homeless)


def test_record_says_what_it_cannot_keep_and_reading_goes_on():
    done = preprof("record", build("-DPADDING=2000000", "-DMARK=1"), "run", env={"PREPROF_KEPT_MB": 1})
    assert re.search(r"will not outlive it.*PREPROF_KEPT_MB", done.stderr) and not kept("app")
    assert ";outer;inner" in run("prlimit", "--fsize=1000", harness.PREPROF, "export", "-f", "folded").stdout


@needs_root
def test_root_keeps_nothing_in_a_users_cache_and_keeps_a_users_files_apart():
    build()
    run("mkdir", "cache")
    preprof("record", "-o", "roots", "./app", "run", root=True, env={"XDG_CACHE_HOME": Path("cache").resolve()})
    assert not os.listdir("cache") and Path("roots/.binaries").stat().st_mode & 0o777 == 0o700

    preloaded("./app", "run")
    assert has(WHOLE, root=True)
    (users,) = kept("app", root=True)
    assert users.parent.name.endswith(".user-65534")
    shutil.rmtree("roots/.binaries")
    os.remove("app")
    assert has(WHOLE, root=True) and not has("outer", "roots", root=True)
