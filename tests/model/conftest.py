import pytest

from covec.model import Model
from handmade import publish, random_arrays


@pytest.fixture(scope="module")
def arrays():
    return random_arrays(300, 8)


@pytest.fixture(scope="module")
def store(tmp_path_factory, arrays):
    """Words w0 to w296, then three that look like real ones."""
    path = tmp_path_factory.mktemp("model") / "store"
    words = [*(f"w{i}" for i in range(297)), "paris", "café", "new_york"]
    tokenizer = {"kind": "words", "keep_case": False, "phrases": [["new", "york"]]}
    publish(path, words, arrays, tokenizer=tokenizer)
    return path


@pytest.fixture(scope="module")
def model(store):
    return Model.open(store)
