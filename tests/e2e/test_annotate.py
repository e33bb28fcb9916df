"""`preprof annotate`, on recordings whose every sample is known, and on real programs."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import figures, preprof
from synthetic import EM_AARCH64, EM_RISCV, EM_X86_64, NODE, Recording
from synthetic_code import CODE, SOURCE, load, work, write_source
from synthetic_heap import HeapFile

COSTS = ["self_us", "total_us", "self_samples", "total_samples"]


def annotated(*words):
    function, = figures("annotate", *words)["functions"]
    return function


def text_of(*words):
    return preprof("annotate", *words).stdout


def costs(rows, key):
    return {row[key]: (row["self_us"] // 1000, row["total_us"] // 1000) for row in rows if row["total_samples"]}


def quoted(*words):
    return [line["text"] for line in annotated(*words)["files"][0]["lines"] if line["text"] is not None]


@pytest.mark.parametrize("machine, mnemonics", [(EM_X86_64, "xor dec call jne ret"),
                                                (EM_AARCH64, "mov. subs bl b.ne ret")])
def test_lines_and_instructions_have_their_time(machine, mnemonics):
    work(machine).save("run")
    function = annotated("work", "run")
    lines, (block,) = function["files"][0]["lines"], function["code"]
    assert [line["text"] for line in lines] == SOURCE.splitlines()[2:9]
    assert costs(lines, "line") == {6: (40, 40), 7: (0, 30), 8: (40, 40)}
    instructions = block["instructions"]
    assert re.fullmatch(mnemonics.replace(".", ".?"), " ".join(row["text"].split()[0] for row in instructions))
    assert [(row["line"], row["self_us"], row["total_us"]) for row in instructions] == [
        (5, 0, 0), (6, 30_000, 30_000), (7, 0, 30_000), (6, 10_000, 10_000), (8, 40_000, 40_000)]
    assert [row["target"] for row in instructions] == [None, None, "helper", None, None]
    assert instructions[3]["target_address"] == instructions[1]["address"]
    assert (block["self_us"], block["total_us"]) == (80_000, 100_000)
    assert costs(annotated("work", "--thread", "main", "--from", "25ms", "run")["files"][0]["lines"], "line") == {
        6: (15, 15), 7: (0, 30)}

    text = preprof("annotate", "work", "run", env={"COLUMNS": "60"}).stdout
    assert re.search(r"(?m)^40.0% +40.0 ms +40.0% +40.0 ms +6 +while .* THE END$", text)
    assert re.search(r"(?m)^ +- +- +30.0% +30.0 ms +7 +4000\w+ +(call|bl) .*<helper>$", text)
    assert re.search(r"(?m) 6 +> 4000\w+ +(dec|subs) ", text)
    assert annotated("work.c:7", "run") == function and "not left out" in preprof(
        "annotate", "work", "--hide", "work", "run", status=1).stderr
    assert "THE END" not in text_of("--no-source", "work", "run")
    assert "<helper>" not in text_of("--no-instructions", "work", "run")


def test_code_that_cannot_be_shown_says_why():
    unknown = Recording(machine=EM_RISCV)
    load(unknown, "work", CODE[EM_X86_64], write_source())
    unknown.run("work@1", 3).run("bare", 2).save("run")
    assert "CPU that is not known" in text_of("work", "run") and "THE END" in text_of("work", "run")
    assert "does not have its machine code" in text_of("bare", "run")


def test_each_compilation_at_one_address_has_its_own_instructions():
    recording = Recording()
    load(recording, "work", [("90", 5), ("c3", 8)], write_source())
    recording.run("work@0", 10)
    load(recording, "work", [("fc", 5), ("c3", 8)], write_source(), ms=10.5)
    recording.run("work@0", 30).save("run")
    assert [costs(block["instructions"], "text") for block in annotated("work", "run")["code"]] == [
        {"cld": (30, 30)}, {"nop": (10, 10)}]


def test_names_as_users_give_them():
    recording = Recording()
    for ms, name in enumerate(["json::parse", "sparse", "Vec<int>::push", "Vec<Vec<char> >::push", "Set::operator<",
                               "f1", "f2", "f3", "f4"], start=1):
        recording.run([name], ms)
    recording.save("run")
    for wanted, expected in [
            ("parse", ["json::parse"]), ("SPAR", ["sparse"]), ("parse()", ["json::parse"]),
            ("static Node *json::parse(char const*, int (*)(int)) const", ["json::parse"]),
            ("_ZN4json5parseEPKc.cold", ["json::parse"]), ("Set::operator<(Set const&)", ["Set::operator<"]),
            ("Vec::push", ["Vec<Vec<char> >::push", "Vec<int>::push"]), ("Vec<int>::push(int)", ["Vec<int>::push"])]:
        assert [row["function"] for row in figures("annotate", wanted, "run")["functions"]] == expected
    text = text_of("f", "run")
    assert re.findall(r"(?m)^(f\d) in ", text) == ["f4", "f3", "f2"] and "  f1\n1 function is left out" in text
    assert "no sample has a function like 'absent'" in preprof("annotate", "absent", "run", status=1).stderr
    for words in [[], ["run"], ["f", "--hide", ""], ["f", "-n", "-1"], ["f", "--no-source", "--no-instructions"],
                  ["f", "--source", "absent"]]:
        preprof("annotate", *words, status=2)


def test_a_huge_function_shows_its_hot_places():
    recording = Recording()
    count = 30_000
    source = write_source("void huge(void)\n{\n" + "".join(f"\tstep({line});\n" for line in range(3, count)) + "}\n")
    load(recording, "huge", [("90", line) for line in range(1, count + 1)], source)
    recording.run("huge@999", 300).run("huge@19999", 200).run("huge@5000", 1).save("run")
    text = text_of("huge", "run")
    assert len(text.splitlines()) < 60 and "step(1000)" in text and "step(20000)" in text and "step(5001)" not in text
    assert "29,985 light lines are left out" in text and "hot places among 30,000 instructions" in text
    assert text_of("huge", "--all", "run").count(" nop\n") == count


def test_odd_bytes_in_source_stay_text():
    odd = b"\xef\xbb\xbfint work(int n) {\r\n\r\r\n\n\n\t\x1b[2J \0 \xff \xe2\x80\xae after\n" + b"x" * 5000 + b"\n}\n"
    work(file=write_source(odd)).save("run")
    text = text_of("work", "run")
    assert re.search(r"(?m) 6 +\\x1b\[2J \\x00 \\xff \\u202e after$", text)
    assert re.search(r"(?m) 7  x{1000}\.\.\.$", text) and text.isascii()


def test_source_that_has_moved_or_changed():
    source = write_source(name="old/lib/work.c")
    work(file=source).save("run")
    whole = quoted("work", "run")
    Path("old").rename("new")
    write_source("not the one\n" * 20, name="new/work.c")
    assert not quoted("work", "run") and "was not found; --source" in text_of("work", "run")
    assert costs(annotated("work", "run")["files"][0]["lines"], "line")[7] == (0, 30)
    assert quoted("work", "--source", "new", "run") == whole
    assert quoted("work", "--source", f"{source.parent}=new/lib", "run") == whole
    assert not quoted("work", "--source", f"{source.parent.parent}/li=new/lib", "run")

    os.utime("new/lib/work.c")
    assert not quoted("work", "--source", "new", "run")
    assert quoted("work", "--source", "new", "--trust-source", "run") == whole
    assert "These lines may be wrong" in text_of("work", "--source", "new", "--trust-source", "run")
    write_source("int work(int n);\n", name="new/lib/work.c")
    assert not quoted("work", "--source", "new", "--trust-source", "run")


def test_only_source_files_are_quoted():
    work(file=write_source(name="passwords")).save("run")
    assert not quoted("work", "--trust-source", "run")


def test_other_measures():
    made = HeapFile()
    made.allocate(1, "main;leak", 300)
    made.end(5)
    function = annotated("leak", "--measure", "live", "run")
    assert function["self_bytes"] == function["code"][0]["self_bytes"] == 300


@pytest.mark.x86_64  # gcc makes cold parts only there
def test_a_native_program():
    source = Path(shutil.copy(harness.ROOT / "tests/programs/views/annotated.cc", ".")).resolve()
    program = harness.build(source, "-freorder-blocks-and-partition")
    harness.preloaded(program)
    reported = figures("report")["functions"]
    lines = {(row["function"], row["line"]): row for row in figures("report", "--lines")["lines"]}
    for name in "area", "churn", "check":
        for function in figures("annotate", name)["functions"]:
            row, = (row for row in reported if row["function"] == function["function"])
            assert all(function[key] == row[key] for key in COSTS)
            for line in function["files"][0]["lines"]:
                assert line["text"] == source.read_text().splitlines()[line["line"] - 1]
                assert all(line[key] == lines.get((row["function"], line["line"]), {}).get(key, 0) for key in COSTS)
            instructions = [row for block in function["code"] for row in block["instructions"]]
            assert all(sum(row[key] for row in instructions) == function[key] for key in COSTS[2:])

    churn = annotated("churn")
    assert quoted("churn")[0].endswith("void churn(unsigned times)") and len(quoted("churn")) == 5
    assert {(block["name"], block["inlined"]) for block in churn["code"]} == {
        ("shapes::area<int>", True), ("shapes::area<double>", True)}
    assert {row["line"] for block in churn["code"] for row in block["instructions"]} <= {7, 8, 9, 10, 11}
    assert annotated("churn", "--hide", "area")["code"] == churn["code"]
    assert "; churn, annotated.cc:" in text_of("area<int>")
    cold = annotated("check")["code"][0]
    assert cold["name"] == "check.cold" and "complain" in [row["target"] for row in cold["instructions"]]
    assert "<clock@plt>" in text_of("main", "--all")

    # Stripped, and then only in an archive.
    preprof("archive", "-o", "all.tar")
    subprocess.run(["strip", program], check=True)
    harness.preloaded(program)
    shutil.rmtree(harness.cache() / "preprof", ignore_errors=True)
    name = f"program+{cold['address']}"
    assert [row["text"] for row in annotated(name)["code"][0]["instructions"]] == [
        row["text"] for row in cold["instructions"]]
    program.unlink()
    assert annotated("check", "all.tar")["code"][0] == cold


def run_phases(compiler, *flags):
    """Record a build of a copy of phases.c. Returns that copy, whose time is before the binary's."""
    source = write_source((harness.ROOT / "tests/programs/views/phases.c").read_text(), name="phases.c")
    subprocess.run([harness.need(compiler), "-O2", *flags, source.name, "-o", "program"], check=True)
    harness.preloaded("./program", 60, 0)
    return source


def verdict(*words):
    """Whether the source of `spin` is quoted and is verified, and what is said of it."""
    file, = annotated("spin", "--no-instructions", *words)["files"]
    return file["lines"][0]["text"] is not None, file["verified"], (file["problem"] or "").partition(".c ")[2]


def test_a_checksum_settles_whether_source_is_the_same():
    source = run_phases("clang", "-gdwarf-5")
    source.touch()
    assert verdict() == (True, True, "")
    write_source(source.read_text().replace("200000", "300000"), name=source)
    assert verdict() == (False, False, "is not the file that the code was made from: its checksum differs. "
                                       "--trust-source quotes it all the same.")
    assert verdict("--trust-source")[:2] == (True, False)


@pytest.mark.parametrize("words", ["gcc -g", "gcc -g -gsplit-dwarf", "gcc -g -flto", "gcc -g -gno-column-info",
                                   "clang -gdwarf-4"])
def test_without_a_checksum_source_must_fit_the_debug_information(words):
    """Each edit is older than the binary, as it is when that was installed afterwards."""
    source = run_phases(*words.split())
    text = source.read_text()
    assert verdict() == (True, False, "is not verified: nothing shows that it has changed, but the code has no "
                                      "checksum of it.")
    edits = ["\n" + text, text.replace("#include <stdlib.h>\n", ""), re.sub("(?m)^$", "// filled", "\n\n" + text),
             text.replace("{\n\tfor (clock_t", "{\n\t// a comment\n\tfor (clock_t")]
    if "no-column" not in words:
        edits.append(text.replace("for (clock_t end = clock() + ms", "for (long end = ms"))
    for edited in edits:
        write_source(edited, name=source)
        assert re.match(r"\(False, False, 'does not fit the code that ran: line \d+ ", str(verdict())), edited
    source.write_text(text)
    assert verdict()[:2] == (False, False) and "is newer than the code that ran" in verdict()[2]


def test_an_interpreted_function_has_only_source():
    text = ("import time\n\n\ndef work():\n    end = time.process_time() + 0.15\n"
            "    while time.process_time() < end:\n        sum(range(1000))\n\n\nwork()\n")
    write_source(text, name="next/script.py")
    harness.preloaded("/usr/bin/python3", write_source(text, name="app/script.py"))
    assert quoted("work") == text.splitlines()[3:7] and annotated("work")["code"] == []
    assert annotated("work")["files"][0]["verified"]
    Path("app").rename("old")
    Path("next").rename("app")
    assert not annotated("work")["files"][0]["verified"]
    write_source(text, name="app/copy.py").rename("app/script.py")  # with its old time, as rsync leaves it
    assert "is not verified" in text_of("work")


@pytest.mark.node
def test_optimized_javascript_has_instructions():
    script = write_source("function work(n) {\n  let sum = 0;\n  while (n-- > 0) sum = (sum * 31 + n) | 0;\n"
                          "  return sum;\n}\n%PrepareFunctionForOptimization(work);\nwork(9);\nwork(9);\n"
                          "%OptimizeFunctionOnNextCall(work);\nwork(4e7);\n", name="script.js")
    harness.preloaded(harness.need("node"), "--allow-natives-syntax", script)
    function = figures("annotate", "work")["functions"][0]
    assert function["files"][0]["lines"][0]["text"] == "function work(n) {"
    instructions = function["code"][0]["instructions"]
    assert any(row["text"].startswith("ret") for row in instructions)
    assert not any(row["text"].startswith(".") for row in instructions if row["self_samples"])


def test_javascript_that_a_loader_has_translated_is_not_quoted():
    source = write_source("// types\n\nfunction work(n: number) {\n  return n;\n}\n", name="app.ts")
    for folder, place in ("same", "3:14"), ("translated", "2:14"):
        recording = Recording(runtime=NODE)
        load(recording, f"JS:*work {source}:{place}", [("c3", 4)], source)
        recording.run([f"JS:*work {source}:{place}@0"], 5).save(folder)
    assert quoted("work", "same") and not quoted("work", "translated")
