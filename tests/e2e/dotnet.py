"""Compiling C# for the end-to-end tests: straight through the SDK's compiler, with no project and no restore."""
import functools
import json
import subprocess
import tempfile
from pathlib import Path

import harness


def host():
    """The `dotnet` command."""
    return harness.need("dotnet")


@functools.cache
def newest(pattern):
    """The last match for a pattern under the .NET installation."""
    sdks = subprocess.run([host(), "--list-sdks"], capture_output=True, text=True, check=True).stdout
    found = sorted(Path(sdks.split("[")[-1].strip("]\n")).parent.glob(pattern))
    return found[-1] if found else harness.missing(f".NET's {pattern}")


@functools.cache
def compiled(source, flags):
    """The bytes of the assembly and of its portable PDB. A session compiles each program once."""
    references = [f"-r:{path}" for path in newest("packs/Microsoft.NETCore.App.Ref/*/ref/net*").glob("*.dll")]
    with tempfile.TemporaryDirectory() as folder:
        assembly = Path(folder, source.stem + ".dll")
        subprocess.run([host(), newest("sdk/*/Roslyn/bincore/csc.dll"), "-nologo", "-optimize", "-unsafe",
                        "-warnaserror", "-debug:portable", *references, *flags, f"-out:{assembly}", source], check=True)
        return assembly.read_bytes(), assembly.with_suffix(".pdb").read_bytes()


def build(source, *flags):
    """Compile a C# file, named from the project's root, into the working directory. Returns how to run it."""
    source = harness.ROOT / source
    assembly = Path(source.stem + ".dll").resolve()
    code, symbols = compiled(source, tuple(map(str, flags)))
    assembly.write_bytes(code)
    assembly.with_suffix(".pdb").write_bytes(symbols)
    options = {"framework": {"name": "Microsoft.NETCore.App", "version": newest("shared/Microsoft.NETCore.App/*").name},
               "configProperties": {"System.Globalization.Invariant": True}}
    assembly.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    return [host(), assembly]
