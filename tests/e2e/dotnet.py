"""Compiling C# for the end-to-end tests: straight through the SDK's compiler, with no project and no restore."""
import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

# The compiler is always the usual SDK's, whichever runtime a test is on.
SDK_SEARCH_PATH = harness.SEARCH_PATH


def host():
    """The `dotnet` command."""
    return harness.need("dotnet")


def sdk_host():
    return shutil.which("dotnet", path=SDK_SEARCH_PATH) or harness.missing("dotnet")


def last_under(command, pattern):
    found = sorted(Path(command).resolve().parent.glob(pattern))
    return found[-1] if found else harness.missing(f".NET's {pattern}")


def newest(pattern):
    """The last match for a pattern under the SDK's installation."""
    return last_under(sdk_host(), pattern)


def framework():
    """The folder of the runtime that `host` starts."""
    return last_under(host(), "shared/Microsoft.NETCore.App/*")


@functools.cache
def compiled(source, flags, libraries):
    """The bytes of the assembly and of its portable PDB. A session compiles each program once for each runtime."""
    references = [f"-r:{path}" for path in libraries.glob("*.dll")]
    with tempfile.TemporaryDirectory() as folder:
        assembly = Path(folder, source.stem + ".dll")
        subprocess.run([sdk_host(), newest("sdk/*/Roslyn/bincore/csc.dll"), "-nologo", "-optimize", "-unsafe",
                        "-warnaserror", "-debug:portable", *references, *flags, f"-out:{assembly}", source], check=True)
        return assembly.read_bytes(), assembly.with_suffix(".pdb").read_bytes()


def build(source, *flags):
    """Compile a C# file, named from the project's root, into the working directory. Returns how to run it."""
    source = harness.ROOT / source
    assembly = Path(source.stem + ".dll").resolve()
    code, symbols = compiled(source, tuple(map(str, flags)), framework())
    assembly.write_bytes(code)
    assembly.with_suffix(".pdb").write_bytes(symbols)
    options = {"framework": {"name": "Microsoft.NETCore.App", "version": framework().name},
               "configProperties": {"System.Globalization.Invariant": True}}
    assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    return [host(), assembly]


def build_single_file(source):
    """Like `build`, but into one program that has the SDK's runtime inside."""
    library = shutil.copy(newest("sdk/*/Microsoft.NET.HostModel.dll"), ".")
    bundler = build("tests/programs/runtimes/Bundle.cs", f"-r:{library}", "-nowarn:1701")
    assembly = build(source)[1]
    settings = assembly.with_suffix(".runtimeconfig.json")
    options = json.loads(settings.read_text())["runtimeOptions"]
    options["includedFrameworks"] = [options.pop("framework")]
    settings.write_text(json.dumps({"runtimeOptions": options}))
    subprocess.run([*bundler, newest("packs/Microsoft.NETCore.App.Host.*/*/runtimes/*/native/singlefilehost"),
                    assembly.stem, assembly, settings, *framework().glob("*.dll")], check=True)
    return Path("published", assembly.stem).resolve()
