"""A worker that runs other code than the driver is refused before any work."""

import shutil
from pathlib import Path

import pytest

import covec.text
from clusters import DaskProcesses
from covec.contract.errors import BadInputError
from covec.store.files import Store
from covec.train import train
from release.scene import lines


def test_a_worker_with_another_build_of_this_version_is_named(tmp_path):
    package = shutil.copytree(Path(covec.text.__file__).parent, tmp_path / "site/covec/text")
    with (package / "tokenizer.py").open("a") as file:
        file.write("PATCHED = True\n")
    env = {"PYTHONPATH": str(tmp_path / "site")}
    message = r"worker at tcp://127\.0\.0\.1:\d+ has another build .* in covec/text/tokenizer\.py;"
    with (
        DaskProcesses(tmp_path / "cluster", workers=1, env=env) as cluster,
        pytest.raises(BadInputError, match=message),
    ):
        train(lines(9), store=tmp_path / "store", scheduler=cluster.address, dim=2)
    assert not Store(tmp_path / "store").names("counts")
