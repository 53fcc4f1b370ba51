"""A program written against any release keeps working. Additions are free."""

import inspect
import pkgutil

import pytest

from covec.client import Client
from covec.server import Server
from covec.train import count, train, update
from covec.train.baselines import baseline
from release import scene, surface
from release.scene import RELEASES, recorded

each_release = pytest.mark.parametrize("release", RELEASES)
SIGNATURES = {
    line: None
    for folder in RELEASES.values()
    for line in (folder / "signatures.txt").read_text().splitlines()
}


def lost(then, now):
    gone = {
        subject: [fact for fact in facts if fact not in now.get(subject, ())]
        for subject, facts in then.items()
    }
    return {subject: facts for subject, facts in gone.items() if facts or subject not in now}


def lost_keys(steps, replies):
    """The statuses and JSON keys of the recorded steps that the replies no longer have."""
    gone = {}
    for step, reply in zip(steps, replies, strict=True):
        ((line, keys),) = reply.items()
        # A value that was null or empty may have gained keys.
        holders = [key[:at] for key in keys for at, mark in enumerate(key) if mark in ".["]
        gone |= lost(step, {line: keys + holders})
    return gone


@pytest.fixture
def in_scene(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene.set_scene(tmp_path, release)


@each_release
@pytest.mark.parametrize("kind", ["flags", "proto", "errors"])
def test_nothing_is_taken_away(release, kind):
    assert lost(recorded(release, kind), getattr(surface, kind)()) == {}


@each_release
def test_packages_and_answers_keep_their_names(release, tmp_path, monkeypatch):
    for package, names in recorded(release, "exports").items():
        for name in names:
            assert pkgutil.resolve_name(f"{package}:{name}")
    monkeypatch.chdir(tmp_path)
    scene.set_scene(tmp_path, "cc37847")  # the first with a store of events
    assert lost(recorded(release, "attributes"), surface.attributes()) == {}


@pytest.mark.parametrize("line", SIGNATURES)
def test_every_released_call_still_binds(line):
    name, _, listed = line.removesuffix(")").partition("(")
    then = inspect.signature(eval(f"lambda {listed}: None")).parameters.values()
    then, now = [each for each in then if each.kind != each.VAR_KEYWORD], surface.signature(name)

    in_order = [each.name for each in then if each.kind != each.KEYWORD_ONLY]
    assert now.bind_partial(*in_order).arguments == {key: key for key in in_order}
    now.bind(**{each.name: None for each in then})
    now.bind(**{each.name: None for each in then if each.default is each.empty})
    for each in then:
        if each.default not in (each.empty, None) and each.name in now.parameters:
            assert now.parameters[each.name].default == each.default, each.name


@each_release
def test_command_lines_keep_their_exit_statuses_and_json_keys(release, in_scene):
    steps = recorded(release, "session")
    assert lost_keys(steps, ({line: surface.run(line)} for (line,) in steps)) == {}


@pytest.mark.parametrize("release", [each for each in RELEASES if recorded(each, "http")])
def test_http_routes_keep_their_statuses_and_json_keys(release, in_scene):
    steps = recorded(release, "http")
    assert lost_keys(steps, surface.http_session(line for (line,) in steps)) == {}


@pytest.mark.parametrize("release", ["7d3f047"])
def test_keyword_options_are_still_taken(in_scene, tmp_path, client):
    """Those that the release took as `**options`, where a signature says nothing."""
    (tmp_path / "phrases.txt").write_text("new york\n")
    (tmp_path / "words.txt").write_text("".join(f"w{n}\n" for n in range(25)))
    place = {"client": client, "scheduler": None, "workers": None, "memory_limit": None}
    reading = {"corpus_format": "text", "text_column": None, "encoding": "utf-8"}
    reading |= {"encoding_errors": "replace", "store": "all.covec", "detach": False, **place}
    counting = {"tokenizer": "words", "keep_case": True, "phrases": "phrases.txt", "window": 2}
    counting |= {"min_count": 1, "max_vocab": 20, "vocab": "words.txt", "weighting": "flat"}
    ending = {"sweeps": 1, "tolerance": 0, "promote": True, "check": [], "max_drift": 2}
    fitting = {"dim": 3, "objective": "imputed", "x_max": 5, "x0": 0.1, "gamma": None}
    fitting |= {"ridge": 0.1, "vectors": "sum", "subwords": None, "seed": 1}

    def rows():
        yield from scene.lines(9)
        assert surface.run("prune all.covec --keep 1") == ["exit 3"]  # the job holds the store

    job = count("a.txt", job_id="counting", **reading, **counting)
    assert job.resume(detach=False, **place).wait(timeout=9) is None
    assert train(["a.txt"], job_id="one", **reading, **counting, **fitting, **ending).dim == 3
    assert update(rows(), drop=[], job_id="two", **reading, **ending).version == 2
    own = {"svd": {"shift": 1, "alpha": 1, "power": 0}, "adagrad": {"epochs": 1, "x_max": 5}}
    for method, options in own.items():
        assert baseline(method, store="all.covec", dim=2, vectors="sum", **options).dim == 2

    serving = {"host": "127.0.0.1", "port": 0, "metrics_port": 0, "wait": False, "token": "a" * 16}
    serving |= {"poll_seconds": 1, "drain_seconds": 1, "max_in_flight": 4, "max_pinned": 1}
    serving |= {"tls_cert": None, "tls_key": None, "tls_client_ca": None}
    with Server(["all.covec"], **serving) as server, Client(server.address, token="a" * 16) as far:
        assert server.metrics_url
        assert far.models() == {"all": 2}
        (streamed,) = far.vocabulary()
        assert len(streamed.words) == len(streamed.counts) == len(streamed.vectors) == 20
