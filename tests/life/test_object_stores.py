"""S3's ways of failing, from moto on loopback behind a proxy that fails when it is told to."""

import re
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import fsspec
import pytest
import s3fs
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from corpora import write_text
from covec.contract.errors import RetryableError
from covec.formats import import_file
from covec.io import retries
from covec.model import Model
from covec.store.counts import open_counts
from covec.store.files import Store, unique_name
from covec.store.lease import live_holder
from covec.train import Job, count, train
from covec.train.cluster.memory import Budget
from release.scene import lines

BUSY = [(500, "InternalError"), (503, "ServiceUnavailable"), (503, "SlowDown")]
SMALL = {"dim": 3, "sweeps": 1, "subwords": 0}


@dataclass
class Fault:
    requests: str  # a pattern for "METHOD /bucket/key?query"
    status: int
    code: str
    times: int = 1_000_000
    lands: bool = False  # whether the request takes effect all the same


class FaultyS3:
    def __init__(self):
        self.moto, self.faults = DomainDispatcherApplication(create_backend_app), []
        self._lock = threading.Lock()

    def _take_fault(self, line):
        with self._lock:
            for fault in self.faults:
                if fault.times and re.search(fault.requests, line):
                    fault.times -= 1
                    return fault
        return None

    def __call__(self, environ, respond):
        request = Request(environ)
        if not (fault := self._take_fault(f"{request.method} {request.full_path}")):
            return self.moto(environ, respond)
        if fault.lands:
            Response.from_app(self.moto, environ, buffered=True)
        else:
            request.get_data()
        body = f"<Error><Code>{fault.code}</Code><Message>{fault.code}</Message></Error>"
        if fault.status == 200:  # how a bulk deletion reports the keys that it left
            body = f"<DeleteResult>{body}</DeleteResult>"
        return Response(body, fault.status, mimetype="application/xml")(environ, respond)


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@pytest.fixture(scope="module")
def s3():
    s3 = FaultyS3()
    server = make_server("127.0.0.1", 0, s3, threaded=True, request_handler=Quiet)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    s3.url = f"http://127.0.0.1:{server.server_port}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        # Without the client's own retries, each fault reaches covec, and at once.
        patch.setenv("AWS_MAX_ATTEMPTS", "1")
        patch.setattr(s3fs.S3FileSystem, "retries", 1)
        patch.setattr(retries, "_FIRST_PAUSE", 0.001)
        options = {"endpoint_url": s3.url, "key": "test", "secret": "test"}
        patch.setitem(fsspec.config.conf, "s3", options)
        fsspec.filesystem("s3").makedirs("bucket", exist_ok=True)
        yield s3
    server.shutdown()


@pytest.fixture
def faults(s3, monkeypatch):
    monkeypatch.setenv("COVEC_RETRY_SECONDS", "200")
    monkeypatch.setattr(retries, "_given_up", {})
    yield s3.faults
    s3.faults.clear()


@pytest.fixture
def url(s3):
    return f"s3://bucket/{unique_name()}"


@pytest.fixture
def vectors(tmp_path):
    (tmp_path / "a.vec").write_text("2 2\na 1 0\nb 0 1\n")
    return tmp_path / "a.vec"


def test_a_job_outlasts_faults_in_its_corpus_and_store(faults, url, client):
    fsspec.filesystem("s3").pipe_file(f"{url}/text/a.txt", "\n".join(lines(40)).encode())
    places = [
        "GET .*/text/a.txt",
        "HEAD .*/text/a.txt",
        "GET .*prefix=.*text",
        "GET .*prefix=.*lease",
        "GET .*/covec.json",
        "PUT .*/tokens/.*/c.0",
        "GET .*/counts/.*/c.0",
        "PUT .*/versions/.*/zarr.json",
        "POST .*delete",
    ]
    faults += [Fault(place, *BUSY[at % 3], times=2) for at, place in enumerate(places)]
    faults += [Fault("PUT .*/versions/.*/claim.json", 409, "ConditionalRequestConflict", times=2)]
    faults += [Fault("PUT .*/current/", 500, "InternalError", times=1, lands=True)]
    train(f"{url}/text", store=f"{url}/model", client=client, **SMALL)
    assert [fault for fault in faults if fault.times] == []
    assert Model.open(f"{url}/model").version == 1
    assert len(fsspec.filesystem("s3").ls(f"{url}/model/current", refresh=True)) == 1


def test_runs_are_merged_from_ranges_of_objects(faults, url, client, tmp_path, monkeypatch):
    texts = [write_text(tmp_path / f"{seed}.txt", 40, seed=seed) for seed in (0, 1)]
    monkeypatch.setattr("covec.train.ingest.tokenising._SMALL_FILE_BYTES", 0)  # a piece each
    monkeypatch.setattr("covec.store.counts.BLOCK_CELLS", 6_000)
    count(texts, store=tmp_path / "whole", client=client)
    monkeypatch.setattr(Budget, "counting_tokens", lambda *_: 1)
    faults += [Fault(f"{verb} .*/runs/[^/]*/0", *BUSY[0], times=2) for verb in ("PUT", "GET")]
    count(texts, store=url, client=client)
    assert [fault for fault in faults if fault.times] == []
    merged, whole = (
        [block.packed.hash for block in open_counts(Store(each)).blocks]
        for each in (url, tmp_path / "whole")
    )
    assert merged == whole and len(whole) > 1


def test_an_outage_interrupts_a_job_which_resumes_with_no_right_to_delete(
    faults, url, client, covec, monkeypatch
):
    monkeypatch.setenv("COVEC_RETRY_SECONDS", "0.05")
    faults.append(Fault("PUT .*/scratch/probe", 503, "ServiceUnavailable"))
    with pytest.raises(RetryableError, match=r"the worker at .* cannot write"):
        train(lines(40), store=url, client=client, **SMALL)
    faults[:] = [Fault("PUT .*/counts/", 503, "ServiceUnavailable")]
    with pytest.raises(RetryableError, match=r"cannot write .*/counts/") as raised:
        train(lines(40), store=url, client=client, **SMALL)
    assert raised.value.exit_status == covec("wait", url).returncode == 75
    faults[:] = [Fault("POST .*delete", 200, "AccessDenied"), Fault("DELETE", 403, "AccessDenied")]
    assert Job(url).resume(client=client).wait().version == 1
    assert live_holder(Store(url)) is None


@pytest.mark.parametrize(
    ("status", "code", "exits"),
    [*((*busy, [75] * 4) for busy in BUSY), (403, "AccessDenied", [1, 2, 1, 2])],
)
def test_every_kind_of_command_tells_what_may_pass(
    faults, s3, url, vectors, covec, tmp_path, monkeypatch, status, code, exits
):
    monkeypatch.setenv("COVEC_RETRY_SECONDS", "0")
    import_file(vectors, tmp_path / "here", "word2vec")
    faults.append(Fault("", status, code))
    commands = [
        ("lookup", url, "a"),
        ("tokenize", f"{url}/a.txt"),
        ("export", tmp_path / "here", f"{url}/a.vec", "--format", "word2vec"),
        ("tokenize", f"{s3.url}/bucket/a.txt"),
    ]
    assert [covec(*command).returncode for command in commands] == exits


def test_exports_and_downloads_are_retried(faults, s3, url, vectors, covec, tmp_path):
    import_file(vectors, tmp_path / "here", "word2vec")
    faults += [Fault("PUT", 503, "SlowDown", times=2), Fault("GET", 500, "InternalError", times=2)]
    assert covec("export", tmp_path / "here", f"{url}/a.vec", "--format=word2vec").returncode == 0
    signed = fsspec.filesystem("s3").sign(f"{url}/a.vec")
    assert import_file(signed, tmp_path / "here", "word2vec")["version"] == 2
    assert not any(fault.times for fault in faults)


def test_pauses_grow_and_an_outage_is_waited_out_once(faults, monkeypatch):
    pauses = []
    clock = SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses))
    monkeypatch.setattr(retries, "time", clock)  # other threads keep the real one

    def refused():
        raise ConnectionRefusedError

    for key in ("a", "b"):
        with pytest.raises(ConnectionRefusedError):
            retries.retrying(refused, f"s3://bucket/{key}")()
        assert sum(pauses) == pytest.approx(200)
    assert pauses[0] * 100 < max(pauses) <= 8


def test_a_refused_deletion_is_not_reported_as_done(faults, url, vectors, covec):
    import_file(vectors, url, "word2vec")
    faults += [Fault("POST .*delete", 200, "AccessDenied")]
    faults += [Fault("DELETE .*/versions/", 403, "AccessDenied")]
    import_file(vectors, url, "word2vec")
    refused = covec("prune", url, "--keep", 1)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"cannot delete {url}/versions/00000001" in refused.stderr
    assert Model.open(url, 1).lookup(["a"]).found.all()

    faults[1:] = [Fault("DELETE .*/versions/", 503, "SlowDown", times=1)]
    assert covec("prune", url, "--keep", 1).stdout == "Removed version 1\n"
    assert not fsspec.filesystem("s3").find(f"{url}/versions/00000001")


def test_arrays_share_the_file_system_of_the_documents(s3, url, vectors, monkeypatch):
    """A second one, made for asyncio, is what Azure's client cannot close at exit."""
    asked, make = [], type(s3fs.S3FileSystem).__call__

    def remember(kind, *arguments, **options):
        if kind is s3fs.S3FileSystem:
            asked.append(options.get("asynchronous", False))
        return make(kind, *arguments, **options)

    monkeypatch.setattr(type(s3fs.S3FileSystem), "__call__", remember)
    import_file(vectors, url, "word2vec")
    assert Model.open(url).lookup(["a"]).found.all()
    assert set(asked) == {False}
