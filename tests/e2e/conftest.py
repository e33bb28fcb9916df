"""End-to-end tests run an installed preprof, as an ordinary user, each in an empty folder."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest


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
