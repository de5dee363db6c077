import shutil

import pytest

from tests.cli.study import CONFIG, PLUGIN, run


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "abclocal.yaml").write_text(CONFIG)
    (folder / "model.py").write_text(PLUGIN)
    (folder / "lib").mkdir()
    (folder / "lib/sizes.py").write_text("SIZE = 30\n")
    (folder / "obs.txt").write_text("top\tspread\taverage\n5.5\t2.2\t1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("run -j 1 --no-report")
    return folder


@pytest.fixture
def study(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(fitted, tmp_path / "study"))
