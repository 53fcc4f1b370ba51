"""The load generator of the serving benchmarks. Run alone, it is the empty server that they
compare with."""

import contextlib
import itertools
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import grpc
import numpy as np
import psutil

from covec.v1 import embedding_pb2 as pb
from covec.v1 import embedding_pb2_grpc


@dataclass
class Load:
    seconds: float = 0.0
    latencies: list = field(default_factory=list)
    failures: Counter = field(default_factory=Counter)

    @property
    def rate(self):
        return len(self.latencies) / self.seconds

    def milliseconds(self):
        return [f"{1000 * value:.2f}" for value in np.percentile(self.latencies, [50, 99])]


def drive(call, requests, seconds, callers=1, load=None):
    """Each caller sends its next request when the last is answered. Adds to `load`, if given."""
    load, requests = load or Load(), itertools.cycle(requests)
    start = time.perf_counter()

    def loop():
        while (sent := time.perf_counter()) < start + seconds:
            try:
                call(next(requests))
                load.latencies.append(time.perf_counter() - sent)
            except grpc.RpcError as error:
                load.failures[error.code().name] += 1

    with ThreadPoolExecutor(callers) as pool:
        for caller in [pool.submit(loop) for _ in range(callers)]:
            caller.result()
    load.seconds += time.perf_counter() - start
    return load


def channel_to(address):
    return grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])


def stub_to(address):
    """A bare stub: unlike `Client`, it hides no failure behind a retry."""
    return embedding_pb2_grpc.EmbeddingServiceStub(channel_to(address))


@contextlib.contextmanager
def _running(*command):
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            process.address = process.stdout.readline().strip().removeprefix("grpc://")
            if not process.address:
                sys.exit("the server did not start")
            yield process
        finally:
            process.terminate()


def covec_server(store, *flags):
    quiet = "--port", "0", "--log-level", "warning"
    return _running("-m", "covec.cli", "serve", str(store), *quiet, *map(str, flags))


def empty_server():
    return _running(__file__)


def megabytes(process):
    """Proportional set size with the children's, so that a shared page counts once."""
    parent = psutil.Process(process.pid)
    return sum(each.memory_full_info().pss for each in [parent, *parent.children()]) / 1e6


def recall(search, queries):
    """The share of the exact top 10 that the index finds."""
    found, exact = (
        [{hit.word for hit in hits} for hits in search(queries, 10, exact=flag)]
        for flag in (False, True)
    )
    return sum(len(a & b) for a, b in zip(found, exact, strict=True)) / sum(map(len, exact))


def neighbors_requests(words, size):
    batches = (words[start : start + size] for start in range(0, len(words), size))
    return [pb.NeighborsRequest(queries=[{"words": [w]} for w in batch]) for batch in batches]


def analogy_requests(triples, method):
    method = f"ANALOGY_METHOD_{method.upper().replace('-', '_')}"
    return [
        pb.AnalogyRequest(queries=[{"a": a, "b": b, "c": c}], method=method) for a, b, c in triples
    ]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


class _Empty(embedding_pb2_grpc.EmbeddingServiceServicer):
    def Lookup(self, request, context):
        return pb.LookupResponse()


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(8))
    embedding_pb2_grpc.add_EmbeddingServiceServicer_to_server(_Empty(), server)
    print(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}", flush=True)
    server.start()
    server.wait_for_termination()
