import shutil

import pytest

from tests.cli.study import run
from tests.focusing.lines import write_study


@pytest.fixture(scope="session")
def focused(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("lines"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("run --focus 2400 -j 2")
    return folder


@pytest.fixture
def study(focused, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(focused, tmp_path / "study"))
