"""Records a release: `python record.py COMMIT`, with the Python that has that release installed.

Add the commit to `scene.RELEASES`, and what it brought to `calls.py` and to the stores below. A
release is recorded once: this refuses to write over a record.
"""

import contextlib
import inspect
import pkgutil
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import calls
import scene
import surface
import yaml
from distributed import Client
from scene import COLUMNS, LOGS, SETTINGS, TEXTS

from covec.formats import export, import_file
from covec.model import Model
from covec.train import Job, train, update

RELEASE = sys.argv[1]
RECORDS = scene.RELEASES[RELEASE]


def save(name, facts):
    text = yaml.safe_dump(
        facts, default_flow_style=None, sort_keys=False, width=100, allow_unicode=True
    )
    (RECORDS / f"{name}.yaml").write_text(text, "utf-8")


@contextlib.contextmanager
def interrupted(stage, done):
    """Press Ctrl-C when a stage has finished so many tasks."""
    folder = "running" if RELEASE == "7d3f047" else "cluster"
    progress_type = pkgutil.resolve_name(f"covec.train.{folder}.progress:Progress")

    def advance(progress, advance=progress_type.advance):
        advance(progress)
        if (progress.status.stage, progress.status.done) == (stage, done):
            raise KeyboardInterrupt

    with (
        mock.patch.object(progress_type, "advance", advance),
        contextlib.suppress(KeyboardInterrupt),
    ):
        yield
        raise AssertionError(f"the job did not stop in {stage}")


def write_first_stores(client):
    a, b = TEXTS
    Path("phrases.txt").write_text("new york\n")
    usual = {**SETTINGS, "phrases": "phrases.txt", "client": client}
    train(a, store="plain", subwords=False, **usual)
    train(a, store="subwords", subwords=True, **usual)
    export("plain", "plain.vec", "word2vec")
    import_file("plain.vec", "imported", "word2vec")
    update(b, store=shutil.copytree("plain", "updated"), client=client)
    with interrupted("tokenise", 1):
        train([a, b], store="stopped-in-tokenise", job_id="first", client=client, **SETTINGS)
    with interrupted("count", 1):
        rows = scene.lines(60)
        train(rows, store="stopped-in-count", job_id="first", subwords=True, **usual)
    with interrupted("sweeps", 4):
        store = shutil.copytree("plain", "stopped-in-sweeps")
        update(b, store=store, job_id="second", client=client)


def write_later_stores(client):
    from covec.store.sets import write_set

    a, b = LOGS
    usual = {**SETTINGS, "client": client}
    train(list(TEXTS), store="high-quality", quality="high", **usual)
    train(scene.phrased_lines(), store="phrases", find_phrases=True, **usual)
    assert "new_york" in Model.open("phrases").words
    train(a, store="events", **COLUMNS, **usual)
    write_set("events", "in-stock", ["w7", "w10", "w13", "w2", "absent"])
    with interrupted("sweeps", 4):
        store = shutil.copytree("events", "stopped-in-sweeps-of-events")
        update(b, store=store, job_id="second", sweeps=4, tolerance=0, client=client)
    with interrupted("sweeps", 4):
        store = "stopped-in-sweeps-of-high-quality"
        train(list(TEXTS), store=store, job_id="first", quality="high", **usual)


def write_stores(client):
    write_first_stores(client)
    if RELEASE != "7d3f047":
        write_later_stores(client)
    said = {}
    for store in sorted(path.parent for path in Path().glob("*/covec.json")):
        shutil.make_archive(RECORDS / "stores" / store.name, "zip", store)
        if store.name.startswith("stopped"):
            Job(store).resume(client=client)
        said[store.name] = surface.answers(Model.open(store))
    save("answers", said)


def write_interface():
    scene.set_scene(Path(), RELEASE)
    names = " ".join(calls.up_to(RELEASE, calls.FUNCTIONS)).split()
    for kind in calls.CLASSES.split():
        methods = inspect.getmembers(pkgutil.resolve_name(kind), callable)
        names += [f"{kind}.{name}" for name, _ in methods if name[0] != "_"]
    listed = "".join(f"{name}{surface.signature(name)}\n" for name in names)
    (RECORDS / "signatures.txt").write_text(listed)
    save("exports", {name: pkgutil.resolve_name(name).__all__ for name in calls.PACKAGES.split()})
    for kind in ("attributes", "errors", "flags", "proto"):
        save(kind, getattr(surface, kind)())
    if requests := calls.up_to(RELEASE, calls.REQUESTS):
        save("http", list(surface.http_session(requests)))
    save("session", [{line: surface.run(line)} for line in calls.up_to(RELEASE, calls.COMMANDS)])


if __name__ == "__main__":
    (RECORDS / "stores").mkdir(parents=True)
    scene.write_sources()
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    small = {"processes": False, "n_workers": 1, "threads_per_worker": 1, "memory_limit": "1GB"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with Client(**local, **small) as client:
            write_stores(client)
        write_interface()
