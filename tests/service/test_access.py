"""Tokens, TLS and mutual TLS on both transports, and the sites that may call over HTTP."""

import http.client
import ssl

import grpc
import pytest
import trustme
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from covec.cli.connection import read_token
from covec.client import Client
from covec.contract.errors import BadInputError, RetryableError
from covec.server import Server
from over_http import fetch

PARIS = {"words": ["paris"]}
NO_TLS = OSError, http.client.HTTPException


def finds_paris(address, **options):
    with Client(address, **options) as client:
        return client.lookup(["paris"]).found.all()


def status_of_lookup(url, **options):
    return fetch(f"{url}/v1/models/full/lookup", PARIS, **options).status


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("pem"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca")
    for name, host in ("server", "127.0.0.1"), ("client", "client.example"):
        issued = authority.issue_cert(host)
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.crt")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    return folder


def test_everything_but_health_needs_the_token(store, health, channel_to):
    with Server([store], port=0, http_port=0, token="s3cret") as server:
        url = server.http_url
        assert status_of_lookup(url, headers={"Authorization": "bearer s3cret"}) == 200
        for header in ("", "Bearer s3cre", "Bearer s3cret2", "Basic s3cret", "Bearer é"):
            assert status_of_lookup(url, headers={"Authorization": header}) == 401
        for path in ("/v1/models", "/v1/models/full", "/v1/embeddings", "/openapi.json"):
            assert fetch(url + path).headers["www-authenticate"] == "Bearer"
        assert fetch(f"{url}/healthz").status == fetch(f"{url}/readyz").status == 200
        assert finds_paris(server.address, token="s3cret")
        assert health(server.address) == "SERVING"
        for token in (None, "s3cre", "s3cret2"):
            with pytest.raises(BadInputError, match="missing or wrong"):
                finds_paris(server.address, token=token)
        with Client(server.address) as client, pytest.raises(BadInputError, match="token"):
            list(client.vocabulary())
        with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
            ProtoReflectionDescriptorDatabase(channel_to(server.address)).get_services()


@pytest.mark.parametrize("saved", [b"s3cret", b"s3cret\n", b"\xef\xbb\xbf s3cret \r\n\r\n"])
def test_a_token_file_as_editors_save_it(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("COVEC_TOKEN", "from-the-environment")
    (tmp_path / "token").write_bytes(saved)
    assert read_token(tmp_path / "token") == "s3cret"
    assert read_token(None) == "from-the-environment"


@pytest.mark.parametrize("saved", [b"", b"\n", b"two\nlines", "s3cret".encode("utf-16")])
def test_a_bad_token_never_leaves_the_server_open(saved, tmp_path, store, covec):
    (tmp_path / "token").write_bytes(saved)
    result = covec("serve", store, "--port", 0, "--token-file", tmp_path / "token")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "token" in result.stderr


def test_tls(store, pem):
    files = {"tls_cert": pem / "server.crt", "tls_key": pem / "server.key"}
    with Server([store], port=0, http_port=0, **files) as server:
        url = server.http_url
        assert status_of_lookup(url, tls=ssl.create_default_context(cafile=pem / "ca")) == 200
        with pytest.raises(ssl.SSLCertVerificationError):
            status_of_lookup(url, tls=ssl.create_default_context(cafile=pem / "other-ca"))
        with pytest.raises(NO_TLS):
            status_of_lookup(url.replace("https:", "http:"))
        assert finds_paris(server.address, tls_ca=pem / "ca")
        with pytest.raises(RetryableError):
            finds_paris(server.address, timeout=0.5)


@pytest.mark.parametrize(("name", "authority"), [("server", "other-ca"), ("client", "ca")])
def test_a_certificate_of_another_authority_or_name_is_bad_input(store, pem, name, authority):
    files = {"tls_cert": pem / f"{name}.crt", "tls_key": pem / f"{name}.key"}
    with (
        Server([store], port=0, http_port=0, **files) as server,
        pytest.raises(BadInputError, match="cannot trust the certificate") as raised,
    ):
        finds_paris(server.address, tls_ca=pem / authority)
    assert isinstance(raised.value, RetryableError) and raised.value.exit_status == 2


def test_mutual_tls_from_the_command_line(store, pem, covec):
    files = {"tls_cert": pem / "server.crt", "tls_key": pem / "server.key"}
    with Server([store], port=0, http_port=0, tls_client_ca=pem / "ca", **files) as server:
        tls = ssl.create_default_context(cafile=pem / "ca")
        with pytest.raises(NO_TLS):
            status_of_lookup(server.http_url, tls=tls)
        tls.load_cert_chain(pem / "client.crt", pem / "client.key")
        assert status_of_lookup(server.http_url, tls=tls) == 200
        ask = "similarity", f"grpc://{server.address}", "paris", "paris", "--tls-ca", pem / "ca"
        known = covec(*ask, "--tls-cert", pem / "client.crt", "--tls-key", pem / "client.key")
        assert (known.returncode, float(known.stdout)) == (0, 1)
        assert covec(*ask, "--timeout", 0.5).returncode == 75


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"tls_cert": "server.crt"}, "needs both"),
        ({"tls_client_ca": "ca"}, "needs both"),
        ({"tls_cert": "server.crt", "tls_key": "client.key"}, "its unencrypted key"),
        ({"tls_cert": "server.crt", "tls_key": "server.key", "tls_client_ca": "server.key"}, "PEM"),
    ],
)
def test_unusable_tls_files_are_named(files, reason, store, pem):
    with pytest.raises(BadInputError, match=reason):
        Server([store], port=0, **{flag: pem / name for flag, name in files.items()}).__enter__()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "LOCALHOST:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "[::1]"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example:80"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),  # a link
        ({"Sec-Fetch-Site": "same-origin", "Sec-Fetch-Dest": "script"}, 200),
    ],
)
def test_other_sites_cannot_call_through_a_browser(headers, status, server):
    reply = fetch(f"{server.http_url}/v1/models/full/lookup", PARIS, headers=headers)
    assert reply.status == status
    assert "access-control-allow-origin" not in reply.headers


def test_a_site_can_be_allowed(store):
    allowed = {"allow_origin": ["https://App.example:443/"], "allow_host": ["Vectors.example"]}
    with Server([store], port=None, http_port=0, token="s3cret", **allowed) as server:
        url = f"{server.http_url}/v1/models/full/lookup"
        site = {"Origin": "https://app.example", "Host": "vectors.example"}
        site |= {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "empty"}
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        replies = [
            fetch(url, method="OPTIONS", headers=site | asking),
            fetch(url, PARIS, headers=site | {"Authorization": "Bearer s3cret"}),
            fetch(url, PARIS, headers=site),
        ]
        assert [reply.status for reply in replies] == [200, 200, 401]
        assert {r.headers["access-control-allow-origin"] for r in replies} == {site["Origin"]}
        assert fetch(url, PARIS, headers={"Origin": "https://other.example"}).status == 403
    with pytest.raises(BadInputError, match="--allow-origin takes"):
        Server([store], allow_origin=["app.example"])
