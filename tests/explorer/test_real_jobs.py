"""The page beside real jobs: one that fails at once, and a deployment as people have them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
import trustme
from moto.server import DomainDispatcherApplication, create_backend_app
from playwright.sync_api import expect
from werkzeug.serving import WSGIRequestHandler, make_server

from clusters import DaskProcesses
from collections_of_documents import planted
from covec.contract.errors import BadInputError
from covec.train import train
from reverse_proxy import ReverseProxy


def train_aside(*arguments, **options):
    """On another thread, since this one runs Playwright's event loop."""
    with ThreadPoolExecutor() as pool:
        pool.submit(train, *arguments, **options).result()


def test_a_first_job_that_fails_on_a_bad_byte_shows_why(page, serve, tmp_path):
    store, corpus = tmp_path / "new.covec", tmp_path / "corpus.txt"
    corpus.write_bytes(b"plain words\n" * 20 + b"caf\xe9\n")
    page.goto(serve(store, wait=True))
    expect(page.get_by_text("Waiting for a version")).to_be_visible()
    with pytest.raises(BadInputError):
        train_aside(corpus, store=store)
    expect(page.locator(".job .badge")).to_have_text("failed")
    expect(page.locator(".reason")).to_contain_text("corpus.txt, line 21")
    expect(page.get_by_text("No version is being served")).to_be_visible()


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@pytest.fixture
def may_publish(monkeypatch):
    """Starts an S3 with the bucket `explorer`, which takes no version until this event is set."""
    moto, allowed = DomainDispatcherApplication(create_backend_app), threading.Event()

    def application(environ, respond):
        if environ["REQUEST_METHOD"] == "PUT" and "/versions/" in environ["PATH_INFO"]:
            allowed.wait()
        return moto(environ, respond)

    server = make_server("127.0.0.1", 0, application, threaded=True, request_handler=_Quiet)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    options = {"endpoint_url": f"http://127.0.0.1:{server.server_port}", "key": "a", "secret": "b"}
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("COVEC_RETRY_SECONDS", "120")
    monkeypatch.setenv("FSSPEC_S3", json.dumps(options))
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    fsspec.filesystem("s3").makedirs("explorer", exist_ok=True)
    yield allowed
    allowed.set()
    server.shutdown()


@pytest.mark.timeout(900)
def test_detached_jobs_on_s3_behind_tls_and_a_prefix(page, may_publish, serve, tmp_path):
    page.expected_problems = "429|503"
    store, authority = "s3://explorer/docs.covec", trustme.CA()
    certificate, pem = authority.issue_cert("127.0.0.1"), tmp_path / "server.pem"
    certificate.private_key_and_cert_chain_pem.write_to_path(pem)
    upstream = serve(store, wait=True, poll_seconds=1, token="secret", tls_cert=pem, tls_key=pem)
    badges = page.locator(".job .badge")

    def submit(documents, **options):
        where = {"store": store, "scheduler": cluster.address, "detach": True}
        train_aside(documents, kind="documents", dim=16, **where, **options)

    with (
        DaskProcesses(tmp_path / "cluster", workers=1) as cluster,
        ReverseProxy(
            upstream, is_rough=True, certificate=certificate, authority=authority
        ) as proxy,
    ):
        page.goto(f"{proxy.url}/#/docs/jobs")
        page.get_by_label("Token").fill("secret")
        page.keyboard.press("Enter")
        submit(planted(40))
        expect(badges).to_have_text(["running"])
        may_publish.set()
        expect(badges).to_have_text(["succeeded"])
        page.get_by_role("link", name="Search").click()
        page.get_by_label("Search the documents").fill("code6")
        page.keyboard.press("Enter")
        expect(page.locator(".source .name").first).to_have_text("stars-6")

        page.get_by_role("link", name="Versions").click()
        expect(page.get_by_text("Nothing to compare yet")).to_be_visible()
        submit(planted(40, seed=1), max_drift=0.01)
        expect(page.locator("#findings > h2 + *")).to_contain_text("above --max-drift 0.01")
        expect(page.locator(".lineage .title")).to_have_text(
            ["Version 2rejected", "Version 1current"]
        )
        page.goto("about:blank")
