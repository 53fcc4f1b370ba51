"""`plan` beside what training then does, and the refusal of a job that the disk cannot hold."""

import bz2
import csv
import functools
import gzip
import http.server
import io
import json
import lzma
import shutil
import threading
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpora import write_text
from covec.contract.errors import BadInputError
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.train import Job, count, plan, train, update
from covec.train.forecast import disk_check, excerpts, sample

LINES, LENGTH = 12_000, 25
TOKENS = LINES * LENGTH


@pytest.fixture(scope="module")
def lines():
    """A vocabulary that keeps growing, and a topic that each line leans to."""
    rng = np.random.default_rng(0)
    ranks = (30 * rng.pareto(0.7, (LINES, LENGTH))).astype(np.int64)
    topical = ranks - ranks % 8 + rng.integers(8, size=(LINES, 1))
    ranks = np.where((ranks > 40) & (rng.random(ranks.shape) < 0.7), topical, ranks)
    return [" ".join(map("w{}".format, row)) for row in ranks]


@pytest.fixture
def corpus(tmp_path, lines):
    (path := tmp_path / "corpus.txt").write_bytes(as_text(lines))
    return path


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    """So that these corpora are to their samples as a large one is."""
    monkeypatch.setattr(sample, "SAMPLE_BYTES", 160_000)
    monkeypatch.setattr(excerpts, "_EXCERPT_BYTES", 10_000)
    monkeypatch.setattr(excerpts, "_LEAST_BYTES", 1_000)


def as_text(lines, encoding="utf-8"):
    return "".join(f"{line}\n" for line in lines).encode(encoding)


def as_csv(lines):
    csv.writer(text := io.StringIO()).writerows([("id", "text"), *enumerate(lines)])
    return text.getvalue().encode()


def as_parquet(lines):
    pq.write_table(pa.table({"text": lines}), data := io.BytesIO(), row_group_size=1000)
    return data.getvalue()


def as_zip(lines):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", as_text(lines[:9000]))
        archive.writestr("b.csv.gz", gzip.compress(as_csv(lines[9000:])))
        archive.writestr("__MACOSX/a.txt", as_text(lines))
    return data.getvalue()


def stored_bytes(store):
    return sum(path.stat().st_size for path in store.rglob("*") if path.is_file())


FORMATS = {
    "one-line.txt": lambda lines: " ".join(lines).encode(),
    "a.txt.gz": lambda lines: gzip.compress(as_text(lines), 1),
    "a.txt.bz2": lambda lines: bz2.compress(as_text(lines), 1),
    "a.txt.xz": lambda lines: lzma.compress(as_text(lines), preset=0),
    "a.txt.zst": lambda lines: pa.compress(as_text(lines), "zstd", asbytes=True),
    "a.jsonl": lambda lines: as_text(json.dumps({"id": 1, "text": line}) for line in lines),
    "a.csv": as_csv,
    "quoted.csv": lambda lines: as_csv(line.replace(" ", ', "\n', 5) for line in lines),
    "a.parquet": as_parquet,
    "a.zip": as_zip,
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_part_of_any_file_tells_its_tokens(tmp_path, lines, name):
    (tmp_path / name).write_bytes(FORMATS[name](lines))
    forecast = plan(tmp_path / name)
    assert forecast.sampled_tokens < TOKENS / 4
    assert forecast.tokens == pytest.approx(TOKENS, rel=0.1)


def test_other_encodings_documents_and_many_files(tmp_path, lines):
    (tmp_path / "wide.txt").write_bytes(as_text(lines, "utf-16"))
    assert plan(tmp_path / "wide.txt", encoding="utf-16").tokens == pytest.approx(TOKENS, rel=0.05)
    (tmp_path / "a.json").write_text(json.dumps([{"text": line} for line in lines], indent=1))
    assert plan(tmp_path / "a.json").tokens == TOKENS
    (folder := tmp_path / "many").mkdir()
    for at in range(0, LINES, 20):
        (folder / f"{at:05}.txt").write_bytes(as_text(lines[at : at + 20]))
    forecast = plan(folder)
    assert forecast.sampled_tokens < TOKENS / 4
    assert forecast.tokens == pytest.approx(TOKENS, rel=0.05)


def test_the_sample_reaches_all_of_a_file(tmp_path, lines):
    long_words = [line.replace("w", "w" * 20) for line in lines[:2000]]
    (tmp_path / "a.txt").write_bytes(as_text(long_words + lines[2000:]))
    assert plan(tmp_path / "a.txt").tokens == pytest.approx(TOKENS, rel=0.1)


def test_a_download_is_sampled_if_its_size_is_known(corpus):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_header(self, name, value):
            if name != "Content-Length" or "?" not in self.path:
                super().send_header(name, value)

    serving = functools.partial(Handler, directory=corpus.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), serving) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{corpus.name}"
        try:
            assert plan(url).tokens == pytest.approx(TOKENS, rel=0.05)
            with pytest.raises(BadInputError, match="does not give its size"):
                plan(f"{url}?unsized")
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": 2, "min_count": 1},
        {"min_count": 50},
        {"max_vocab": 300},
        {"quality": "high"},
        {"kind": "sequences"},
    ],
    ids=str,
)
def test_words_and_cells_follow_from_a_sample(corpus, store, client, settings):
    forecast = plan(corpus, **settings)
    count(corpus, store=store, client=client, **settings)
    counts = open_counts(Store(store))
    assert forecast.words == pytest.approx(counts.size, rel=0.3)
    assert forecast.cells == pytest.approx(counts.cells, rel=0.25)


def test_a_corpus_within_the_sample_is_counted_exactly(text, store, client):
    forecast = plan(text)
    count(text, store=store, client=client)
    counts = open_counts(Store(store))
    assert forecast.tokens == forecast.sampled_tokens == counts.sources[0].tokens
    assert (forecast.words, forecast.cells) == (counts.size, counts.cells)


@pytest.mark.parametrize("order", ["user", "time"])
def test_an_event_log_in_either_order(tmp_path, store, client, lines, order):
    rows = [
        (user, item, time)
        for user, line in enumerate(lines[:4000])
        for time, item in enumerate(line.split())
    ]
    if order == "time":
        rows = [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]
        rows = [(user, item, time) for time, (user, item, _) in enumerate(rows)]
    (log := tmp_path / "log.csv").write_bytes(
        as_text(["user,item,time", *("{},{},{}".format(*row) for row in rows)])
    )
    forecast = plan(log, group_by="user", order_by="time")
    count(log, store=store, client=client, group_by="user", order_by="time")
    assert forecast.sampled_tokens < len(rows) / 4
    assert forecast.tokens == pytest.approx(len(rows), rel=0.05)
    assert forecast.cells == pytest.approx(open_counts(Store(store)).cells, rel=0.4)
    assert "order" in forecast.stage_seconds and "spelling" not in forecast.stage_seconds


def test_the_stages_and_the_disk_are_those_of_the_job(corpus, store, client):
    forecast = plan(corpus, store=store, client=client, dim=32)
    assert not store.exists() and forecast.free_disk > 0 and not forecast.warnings
    train(corpus, store=store, client=client, dim=32)
    assert forecast.stage_seconds.keys() == Job(store).status().seconds.keys()
    assert 1 / 1.5 < forecast.final_disk / stored_bytes(store) < 1.5
    plain = plan(corpus, dim=32, subwords=0)
    assert "spelling" not in plain.stage_seconds and plain.final_disk < forecast.final_disk


def test_it_says_which_memory_is_too_little(corpus, store):
    forecast = plan(corpus, workers=2, memory_limit="600MB", dim=1000)
    assert (forecast.threads, forecast.memory_limit) == (2, 600_000_000)
    assert ["workers are too small" in warning for warning in forecast.warnings] == [True]
    assert not plan(corpus, workers=2, memory_limit=forecast.least_worker_memory, dim=1000).warnings


def test_the_command(covec, corpus):
    printed = covec("plan", corpus, "--max-vocab", 50, "--no-subwords")
    assert printed.returncode == 0 and "peak disk" in printed.stdout
    assert "must be more than --dim 100" in printed.stderr
    assert json.loads(covec("plan", corpus, "--max-vocab", 500, "--json").stdout)["words"] == 500


def test_what_cannot_be_sampled_is_named(covec, tmp_path, lines):
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "cut.txt.gz").write_bytes(gzip.compress(as_text(lines))[:5000])
    (tmp_path / "bad.jsonl").write_bytes(as_text(['"a b"'] * 50_000 + ["{a"] * 50_000))
    for name, message in {
        "-": "standard input cannot be sampled",
        tmp_path / "empty.txt": "holds no tokens",
        tmp_path / "cut.txt.gz": "not a whole .gz file",
        tmp_path / "bad.jsonl": "counting from byte",
    }.items():
        refused = covec("plan", name)
        assert refused.returncode == 2 and message in refused.stderr
    assert "give the corpus" in covec("plan").stderr
    with pytest.raises(BadInputError, match="in Python cannot be sampled"):
        plan(iter(lines))


@pytest.fixture
def leave_free(monkeypatch):
    real = shutil.disk_usage

    def leave(free):
        monkeypatch.setattr(shutil, "disk_usage", lambda path: real(path)._replace(free=free))

    return leave


@pytest.mark.parametrize("command", ["train", "count"])
def test_a_job_that_cannot_fit_is_refused_at_once(covec, corpus, store, leave_free, command):
    leave_free(100_000)
    refused = covec(command, corpus, "--store", store)
    assert refused.returncode == 2 and not store.exists()
    assert all(part in refused.stderr for part in ("needs about", "0.1 MB free", "--no-disk-check"))
    assert "0.1 MB free" in plan(corpus, store=store).warnings[0]


def test_a_job_that_fits_is_not_refused(corpus, store, tmp_path, client, leave_free):
    settings = {"client": client, "dim": 8, "sweeps": 1}
    train(corpus, store=store, **settings)
    leave_free(stored_bytes(store))
    train(corpus, store=tmp_path / "other", **settings)
    leave_free(100_000)
    count(corpus, store=store, client=client)  # the store has it all
    more = write_text(tmp_path / "more.txt")
    with pytest.raises(BadInputError, match="needs about"):
        update(more, store=store, client=client)
    with pytest.raises(BadInputError, match="needs about"):
        train(store=store, client=client)
    assert update(more, store=store, client=client, disk_check=False).version == 2


def test_a_gzip_file_that_starts_unlike_its_rest_is_not_refused(
    tmp_path, store, client, lines, leave_free, caplog
):
    start = b"the same words again and again\n" * 40_000  # packs 400 times
    noise = np.random.default_rng(0).choice(list(b"!#$%&()*+-/<=>?@[]^{|}~\n"), 3_000_000)
    path = tmp_path / "odd.txt.gz"
    path.write_bytes(gzip.compress(start + noise.astype(np.uint8).tobytes(), 1))
    leave_free(3_000_000)
    assert count(path, store=store, client=client).status().state == "succeeded"
    assert "The job may need about" in caplog.text and stored_bytes(store) < 3_000_000


def test_with_room_to_spare_nothing_is_sampled(text, store, client, monkeypatch):
    monkeypatch.setattr(disk_check, "take_sample", lambda _: pytest.fail("it was sampled"))
    assert count(text, store=store, client=client).status().state == "succeeded"
