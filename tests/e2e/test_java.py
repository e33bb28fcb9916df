"""HotSpot gets names, and cannot tell."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LIBRARY, assert_unchanged, build, copy_with_version, folded, need, preloaded, preprof, run, share
from test_runtimes import CHAINS, PROGRAMS, WHOLE, command, under

pytestmark = pytest.mark.java


def properties():
    return dict(re.findall(r"(\S+) = (.*)", run(need("java"), "-XshowSettings:properties", "-version").stderr))


def libjvm():
    return next(Path(properties()["java.home"]).glob("lib/**/server/libjvm.so"))


def notes():
    return " ".join(preprof("info").stdout.split())


@pytest.mark.parametrize("env", [{}, {"JAVA_TOOL_OPTIONS": "-Dmine=kept"}])
def test_it_has_the_same_arguments_variables_and_properties(env):
    java, program = command("java", "Inputs")
    assert "-Xss2m]" in assert_unchanged(java, "-Xss2m", program, env=env)


@pytest.mark.parametrize("way", ["file", "JAVA_TOOL_OPTIONS"])
def test_it_writes_each_kind_of_class_data_archive_that_it_has(way):
    java, program = command("java", "Inputs")
    run(need("jar"), "cf", "app.jar", "Inputs.class")
    flags = run(java, "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintFlagsFinal", "-version").stdout
    kinds = {"SharedArchiveFile": "-XX:+UnlockDiagnosticVMOptions -Xshare:dump -XX:SharedArchiveFile=app.jsa",
             "ArchiveClassesAtExit": "-XX:ArchiveClassesAtExit=app.jsa",
             "AutoCreateSharedArchive": "-XX:+AutoCreateSharedArchive -XX:SharedArchiveFile=app.jsa"}
    for options in (options for flag, options in kinds.items() if f" {flag} " in flags):
        Path("options").write_text(options)
        # JDK 8 has no argument files.
        arguments = options.split() if properties()["java.version"].startswith("1.8") else ["@options"]
        words = arguments if way == "file" else []
        # The launcher runs no program after a static dump, and fails if it did not see the option itself.
        start = [java, *words, "-cp", "app.jar", program]
        env = {} if words else {way: options}
        status = run(*start, env=env, status=None).returncode
        Path("app.jsa").unlink()
        preloaded(*start, env=env, status=status)
        used = run(java, "-XX:+UnlockDiagnosticVMOptions", "-Xshare:on", "-XX:SharedArchiveFile=app.jsa",
                   "-cp", "app.jar", program)
        assert "java.version" in used.stdout
        Path("app.jsa").unlink()


def test_only_perf_gets_frame_pointers_and_the_users_choice_wins():
    perf = {"PERF_BUILDID_DIR": ".", "PREPROF_PAUSED": 1}
    for env, options, value in ({}, [], "false"), (perf, [], "true"), (perf, ["-XX:-PreserveFramePointer"], "false"):
        flags = preloaded(need("java"), *options, "-XX:+PrintFlagsFinal", "-version", env=env).stdout
        assert re.search(rf"PreserveFramePointer +:?= {value}", flags)


@pytest.mark.parametrize("way", ["dlopen", "linked", "linked now"])
def test_a_program_that_starts_the_jvm_itself_gets_names(way):
    command("java")
    jvm = libjvm()
    flags = [] if way == "dlopen" else ["-DLINKED", jvm, f"-Wl,-rpath,{jvm.parent},--allow-shlib-undefined"]
    program = build(PROGRAMS / "embeds.c", *flags, *(["-fno-plt", "-Wl,-z,now"] if way == "linked now" else []))
    assert assert_unchanged(program, "java", jvm, 200).startswith("done\n")
    assert share(under(folded(), "native_spin"), CHAINS["java"]) >= 95


@pytest.mark.parametrize("options", [[], ["-Xint"]], ids=["returns", "halts"])
def test_an_agents_work_before_main_has_whole_stacks_and_names(options):
    java, program = command("java", "Early")
    Path("manifest").write_text("Premain-Class: Early\n")
    run(need("jar"), "cfm", "early.jar", "manifest", "Early.class")
    # A JVM that never starts gives no JVMTI environment, and so only interpreted methods have names.
    assert_unchanged(java, *options, "-javaagent:early.jar" + ("=halt" if options else ""), program)
    stacks = under(folded(), r"Early\.work")
    assert share(stacks, WHOLE + r"JNI_CreateJavaVM;.*;Early\.premain;Early\.work") >= 95


def test_the_library_may_be_given_as_an_agent_too():
    java, program = command("java")
    assert run(java, f"-agentpath:{LIBRARY}", program, 1).stdout == "done\n"
    preloaded(java, "-Xbatch", f"-agentpath:{LIBRARY}", program, 200)
    assert share(under(folded(), "native_spin"), CHAINS["java"]) >= 95


def test_another_kind_of_jvm_is_left_alone():
    Path("other.c").write_text("int JNI_CreateJavaVM(void) { return -5; }")
    subprocess.run(["cc", "-shared", "-fPIC", "other.c", "-o", "other.so"], check=True)
    assert_unchanged(build(PROGRAMS / "embeds.c"), "java", "./other.so", 1, status=5)
    assert "This JVM is not a HotSpot that preprof knows" in notes()


def test_an_unknown_version_is_left_alone_unless_it_is_named():
    command("java")
    facts = properties()
    version, home = facts["java.vm.version"], Path(facts["java.home"])
    # The JVM finds the rest from its own path.
    for folder in "lib", "conf":
        if (home / folder).exists():
            subprocess.run(["cp", "-rs", home / folder, "."], check=True)
    copy = Path(libjvm().relative_to(home)).absolute()
    copy.unlink()
    copy_with_version(libjvm(), copy, version)
    shutil.rmtree("preprof.data", ignore_errors=True)
    for runtimes in "auto", "java":
        env = {"PREPROF_RUNTIMES": runtimes, "LD_LIBRARY_PATH": home.parent}
        assert preloaded(build(PROGRAMS / "embeds.c"), "java", copy, 200, env=env).stdout.endswith("done\n")
        is_told = f"HotSpot 99{version[2:]} is not a version that preprof knows" in notes()
        assert (is_told, share(folded(), "Chain.middle") == 0) == (runtimes == "auto",) * 2
