"""End-to-end tests run an installed preprof, as an ordinary user, each in an empty folder."""
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
import tabs
import versions
from tabs import tab  # noqa: F401


@pytest.fixture(autouse=True)
def folder():
    """The test's working directory, which the ordinary user can write to."""
    path = Path(tempfile.mkdtemp(prefix="preprof-test-"))
    path.chmod(0o777)
    before = os.getcwd()
    os.chdir(path)
    yield path
    os.chdir(before)
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(autouse=True)
def caches(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="preprof-caches-") as path:
        os.chmod(path, 0o777)
        monkeypatch.setattr(harness, "CACHES", path)
        yield


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: it judges how time was shared out, so no other test may run beside it")
    config.addinivalue_line("markers", "emulated: CI runs it on the emulated machines too, so it holds at any speed")
    for cpu in harness.CPUS:
        config.addinivalue_line("markers", f"{cpu}: it is about that CPU itself, and is left out on any other")
    config.addinivalue_line("markers", "every_width: it runs at each width of the page, as tabs.py tells")
    for runtime in versions.RUNTIMES:
        config.addinivalue_line("markers", f"{runtime}: it runs on each version of {runtime}, as versions.py tells")


def pytest_generate_tests(metafunc):
    versions.parametrize(metafunc)
    tabs.parametrize(metafunc)


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(nextitem):
    tabs.close_unless_needed(nextitem)


@pytest.fixture(autouse=True)
def version(request, monkeypatch):
    if program := getattr(request, "param", None):
        monkeypatch.setattr(harness, "SEARCH_PATH", f"{Path(program).parent}:{harness.SEARCH_PATH}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that run alone come last, so that the machine is emptied for them once."""
    other_cpus = harness.CPUS - {harness.CPU}
    items[:] = [item for item in items if not any(map(item.get_closest_marker, other_cpus))]
    items[:] = sorted(versions.choose(items),
                      key=lambda item: (item.get_closest_marker("alone") is not None, tabs.place(item)))


@pytest.fixture(autouse=True)
def cores(request, tmp_path_factory):
    """Shares the machine between the workers of a session. One that waits for all of it holds the gate."""
    own = tmp_path_factory.getbasetemp()
    session = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with open(session / "machine", "w") as machine:
        with open(session / "gate", "w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield
