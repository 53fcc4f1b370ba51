"""`covec serve` as a process: signals, ports, logs and several processes."""

import socket
import subprocess

import psutil
import pytest

from covec.client import Client
from covec.contract.errors import BadInputError
from covec.server import Server
from covec.v1 import embedding_pb2 as pb
from over_http import fetch


def logged(process, message):
    return [entry for entry in process.log() if entry["message"] == message]


def listening(process):
    return {c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN}


def test_sigterm_lets_requests_finish(store, serve, stall, metric, eventually):
    process = serve(
        store,
        "--http-port",
        0,
        "--metrics-port",
        0,
        "--poll-seconds",
        0.02,
        "--log-level",
        "debug",
        "--stall-seconds",
        120,
        "--drain-seconds",
        120,
    )
    hosts = {place.ip.removeprefix("::ffff:") for place in listening(psutil.Process(process.pid))}
    assert hosts == {"127.0.0.1"}
    body, call = stall(process.address)
    peer = socket.create_connection(("127.0.0.1", int(process.http_url.rpartition(":")[2])))
    peer.sendall(b'POST /v1/models/full/lookup HTTP/1.1\r\nContent-Length: 20\r\n\r\n{"words"')
    (url,) = (entry["metrics"] for entry in logged(process, "listening"))
    eventually(lambda: metric(url, "covec_requests_in_flight") == 2)
    process.terminate()
    eventually(lambda: len(listening(psutil.Process(process.pid))) == 1)  # the metrics remain
    body.put(pb.LookupRequest(words=["paris"]).SerializeToString())
    body.put(None)
    assert pb.LookupResponse.FromString(call.result()).found == [True]
    with peer:
        peer.sendall(b': ["paris"]}')
        assert b'"found":[true]' in peer.makefile("rb").read()
    assert process.wait(60) == 0
    requests = [
        (each["method"], each["model"], each["code"]) for each in logged(process, "request")
    ]
    assert requests == [("Lookup", "full", "OK")] * 2
    assert process.log()[-1]["message"] == "stopped"


def test_processes_share_a_port_and_replace_the_dead(
    tmp_path, add_version, serve, covec_command, metric, eventually
):
    path = tmp_path / "news.covec"
    add_version(path)
    process = serve(
        path, "--processes", 2, "--http-port", 0, "--metrics-port", 0, "--poll-seconds", 0.05
    )
    (url,) = (entry["metrics"] for entry in logged(process, "listening"))
    supervisor, port = psutil.Process(process.pid), process.address.rpartition(":")[2]

    def versions():
        found = set()
        for _ in range(30):  # each client has a connection of its own
            with Client(process.address) as client:
                found.add(client.lookup(["paris"]).version)
            found.add(fetch(f"{process.http_url}/v1/models/news").json["version"])
        return found

    assert versions() == {1}
    assert metric(url, "covec_requests_total", code="OK") == 60
    ports = {port, process.http_url.rpartition(":")[2]}
    assert [{str(at.port) for at in listening(c)} for c in supervisor.children()] == [ports] * 2

    second = [*covec_command, "serve", path, "--port", port, "--processes", "2"]
    refused = subprocess.run(second, capture_output=True, text=True, timeout=120)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "the port is taken" in refused.stderr

    supervisor.children()[0].kill()
    eventually(lambda: logged(process, "a process died"))  # by when its sockets are closed
    assert versions() == {1}
    eventually(lambda: len(logged(process, "serving")) == 3)
    assert metric(url, "covec_process_restarts_total") == 1
    add_version(path)
    eventually(lambda: metric(url, "covec_model_version") == 2)
    assert versions() == {2}

    children = supervisor.children()
    process.terminate()
    assert process.wait(60) == 0
    assert not any(child.is_running() for child in children)


def test_children_do_not_outlive_a_killed_supervisor(store, serve, eventually):
    process = serve(store, "--processes", 2)
    children = psutil.Process(process.pid).children()
    process.kill()

    def is_gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert len(children) == 2
    eventually(lambda: all(map(is_gone, children)))


@pytest.mark.parametrize("flag", ["port", "http_port", "metrics_port"])
def test_a_taken_port_is_named(flag, store, server):
    taken = {"port": 0, flag: int(server.address.rpartition(":")[2])}
    with pytest.raises(BadInputError, match=f"is taken.*--{flag.replace('_', '-')}"):
        Server([store], **taken).__enter__()


@pytest.mark.parametrize(
    "flags",
    [
        ("--poll-seconds", 0),
        ("--max-in-flight", -1),
        ("--port", 70000),
        ("--processes", 0),
        ("--recall", 0),
    ],
)
def test_a_nonsensical_setting_gives_one_line(flags, store, covec):
    result = covec("serve", store, *flags)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
