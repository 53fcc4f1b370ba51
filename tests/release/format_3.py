"""The kinds of store that came with format 3, and what each answers.

`python -m release.format_3`, run in tests/, wrote them to tests/fixtures/format-3. It refuses to
write there again.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import fsspec
import yaml

from covec.model import Model
from covec.train import train, update
from release import scene
from release.surface import ranked

FOLDER = scene.FIXTURES / "format-3"
CHINESE = ["我们在学校学习中文和历史", "他们在北京大学学习音乐", "老师在学校教历史和音乐"]


def answers(name, model):
    if name == "documents":
        found = {
            method: model.search("w1 cafés", 3, method=method) for method in ("words", "vectors")
        }
        found |= {"hybrid": model.search("w1 cafés", 3), "like": model.search(like="d4", k=3)}
        said = {key: {hit.id: [hit.score, hit.text] for hit in found[key]} for key in found}
    elif name == "catalog":
        said = {
            each: ranked(model.predict(["w1", "w4"], 3, horizon=each)) for each in ("next", "later")
        }
        said["new"] = [[hit.title, hit.score] for hit in model.predict(["w1"], among=["w31"])]
    else:
        said = {"neighbors": ranked(model.neighbors("学校" if name == "icu" else "w1", 3))}
    vector = model.embed([CHINESE[0] if name == "icu" else "w1 w4"]).vectors[0]
    return {"version": [model.version, model.space, len(model)], **said, "embed": vector.tolist()}


def _write_stores():
    scene.write_sources()
    documents = {f"d{number}": line for number, line in enumerate(scene.lines(30))}
    train(documents, store="documents", kind="documents", dim=4)
    catalog = "memory://log/catalog.csv"
    with fsspec.open(catalog, "w") as file:
        file.write("sku,title,topic\n" + "".join(f"w{n},Item {n},t{n % 3}\n" for n in range(33)))
    train(
        next(iter(scene.LOGS)), store="catalog", catalog=catalog, **scene.COLUMNS, **scene.SETTINGS
    )
    train(iter(CHINESE * 9), store="icu", **scene.SETTINGS)
    scene.unpack("imported", Path()).rename("adapted")
    update(list(scene.TEXTS)[1], store="adapted")


if __name__ == "__main__":
    (FOLDER / "stores").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write_stores()
        said = {store.name: answers(store.name, Model.open(store)) for store in Path().iterdir()}
        for name in said:
            shutil.make_archive(FOLDER / "stores" / name, "zip", name)
    text = yaml.safe_dump(said, default_flow_style=None, sort_keys=False, allow_unicode=True)
    (FOLDER / "answers.yaml").write_text(text, "utf-8")
