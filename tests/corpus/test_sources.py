"""Finding a corpus's files, on disk and on servers."""

import gzip
import http.server
import io
import os
import ssl
import threading
import uuid
import zipfile

import fsspec
import pytest
import s3fs
import trustme
import zstandard

from covec.contract.errors import BadInputError, RetryableError
from covec.io.listing import check_unchanged, find_files
from covec.io.retries import is_transient


@pytest.fixture
def folder(tmp_path):
    root = tmp_path / ".data"
    text = ["b.txt", "a/z.txt", "_intro.txt", "odd[1].txt"]
    litter = ["_SUCCESS", "b.txt.crc", ".git/config", "_temporary/c.txt", "m.covec/store.json"]
    for name in text + litter:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("word")
    return root


def names(corpus, root):
    sources = find_files(corpus, outside=str(root / "m.covec"))
    return [os.path.relpath(source.address, root) for source in sources]


def test_a_folder_gives_its_text_in_order_without_markers_or_the_store(folder):
    (folder / "a/loop").symlink_to(folder)
    expected = ["_intro.txt", "a/z.txt", "b.txt", "odd[1].txt"]
    assert names([folder], folder) == expected
    expanded_by_a_shell = sorted(path for path in folder.iterdir() if path.name != ".git")
    (folder / "a/loop").unlink()
    assert names(expanded_by_a_shell, folder) == names([f"{folder}/*"], folder) == expected


def test_a_file_is_read_once_however_it_is_named(folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "link").symlink_to("b.txt")
    corpus = ["b.txt", "a/../b.txt", f"file://{folder}/b.txt", "link", "**/[bz].txt", "odd[1].txt"]
    assert names(corpus, folder) == ["b.txt", "a/z.txt", "odd[1].txt"]


def test_only_known_markers_are_skipped_and_those_are_named(folder, caplog):
    caplog.set_level("INFO")
    for name in "_posts/first.md", "_notes":
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("word")
    assert names([folder], folder)[:3] == ["_intro.txt", "_notes", "_posts/first.md"]
    assert "Skipped .git, _SUCCESS, _temporary, b.txt.crc, m.covec, as hidden" in caplog.text
    assert names([folder / "_posts", folder / "b.txt"], folder) == ["_posts/first.md", "b.txt"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.txt", "does not exist"), ("*.gz", "matches no file"), ("m.covec", "matches no file")],
)
def test_a_name_that_gives_nothing_is_refused(folder, name, message):
    with pytest.raises(BadInputError, match=message):
        names([folder / name], folder)


def test_a_changed_or_lost_file_is_noticed(folder):
    [source] = find_files([folder / "b.txt"])
    check_unchanged(source)
    os.utime(source.address, (1, 1))
    with pytest.raises(BadInputError, match="has changed"):
        check_unchanged(source)
    os.remove(source.address)
    with pytest.raises(BadInputError, match="does not exist"):
        check_unchanged(source)


def test_folders_and_globs_of_an_object_store(read, shrink):
    shrink(4, 6, 2)
    root = f"memory://{uuid.uuid4().hex}"
    for name in "b.txt", "a/z.txt", "_SUCCESS", "m.covec/store.json", "_posts/c.txt":
        with fsspec.open(f"{root}/{name}", "wb") as file:
            file.write(b"one two three")
    for corpus in root, f"{root}/*", f"{root}/**/*.txt":
        sources = find_files([corpus], outside=f"{root}/m.covec")
        found = [source.address.removeprefix(root) for source in sources]
        assert found == ["/_posts/c.txt", "/a/z.txt", "/b.txt"]
    check_unchanged(sources[0])
    assert read(f"{root}/b.txt") == [["one", "two", "three"]]


@pytest.fixture
def web():
    """A server with neither HEAD nor ranges. Gives its address, and its path -> (body, headers)."""
    files = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in files:
                return self.send_error(503 if self.path == "/busy" else 404)
            body, headers = files[self.path]
            self.send_response(200)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", files
        server.shutdown()


def test_a_zip_by_its_address(web, read):
    url, files = web
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("text8", " one long line")
    files["/my%20text8.zip?key=1"] = buffer.getvalue(), {}
    assert read(f"{url}/my text8.zip?key=1") == [["one", "long", "line"]]


def test_a_download_is_stamped_by_its_server_or_else_afresh(web):
    url, files = web
    files.update({"/tagged": (b"a", {"ETag": "1"}), "/bare": (b"a", {})})
    corpus = [f"{url}/tagged", f"{url}/bare"]
    (tagged, bare), (tagged_again, bare_again) = find_files(corpus), find_files(corpus)
    assert tagged == tagged_again and bare != bare_again
    check_unchanged(bare)
    files["/tagged"] = b"b", {"ETag": "2"}
    with pytest.raises(BadInputError, match="has changed"):
        check_unchanged(tagged)


def test_failed_downloads(web, read):
    url, files = web
    files["/cut.txt"] = b"half of", {"Content-Length": "99"}
    files["/cut.gz"] = gzip.compress(b"half of")[:-9], {"Content-Length": "99"}
    with pytest.raises(BadInputError, match="404"):
        read(f"{url}/absent")
    for path, message in ("busy", "503"), ("cut.txt", "stopped early"), ("cut.gz", "stopped early"):
        with pytest.raises(RetryableError, match=message):
            read(f"{url}/{path}")


@pytest.fixture
def untrusted():
    """The address of a server whose certificate nobody trusts, and the connections that it got."""
    context, connections = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)

    class Server(http.server.HTTPServer):
        def get_request(self):
            connection, address = super().get_request()
            connections.append(address)
            return context.wrap_socket(connection, server_side=True), address

    with Server(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"https://127.0.0.1:{server.server_port}", connections
        server.shutdown()


def test_a_refused_certificate_is_not_retried(untrusted, monkeypatch):
    url, connections = untrusted
    monkeypatch.setenv("COVEC_RETRY_SECONDS", "30")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(BadInputError, match=r"certificate verify failed.*SSL_CERT_FILE"):
        find_files([f"{url}/corpus.txt"])
    assert len(connections) == 1
    once = {"region_name": "us-east-1", "retries": {"total_max_attempts": 1}}
    s3 = s3fs.S3FileSystem(endpoint_url=url, key="a", secret="b", config_kwargs=once)
    s3.retries = 1
    with pytest.raises(Exception, match="certificate verify failed") as failure:
        s3.cat_file("bucket/corpus.txt")
    assert not is_transient(failure.value)


def test_zstd_with_the_largest_window(tmp_path, read):
    parameters = zstandard.ZstdCompressionParameters(window_log=31, enable_ldm=True)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    packed = stream.compress(b"one two\n") + stream.flush()
    assert zstandard.get_frame_parameters(packed).window_size == 2**31
    (tmp_path / "dump.txt.zst").write_bytes(packed * 2)
    assert read(tmp_path / "dump.txt.zst") == [["one", "two"]] * 2
