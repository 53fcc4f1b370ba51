"""The memory that the largest legal requests add to a server, on each route and transport (Linux).

    python benchmarks/request_memory.py WORDS.covec [--items ITEMS.covec] [--documents DOCS.covec]

Each figure is the server's peak resident memory during one request, less that of the idle server.
A request fills the limit on its size, or on its counts, in the way that costs its route most.
"""

import argparse
import contextlib
import http.client
import itertools
import json
import random
import string
import subprocess
import sys
from pathlib import Path

import grpc

from covec.model import Model
from covec.v1 import embedding_pb2 as pb
from covec.v1 import limits
from covec.v1.embedding_pb2_grpc import EmbeddingServiceStub
from harness import COVEC, print_table

ROOM = limits.REQUEST_BYTES - 80_000  # for the text of a request, besides its syntax
ENUMS = {"pooling": "POOLING", "method": "ANALOGY_METHOD", "horizon": "HORIZON"}
rng = random.Random(0)


def unknown(count, length):
    return ["".join(rng.choices(string.ascii_lowercase, k=length)) for _ in range(count)]


def texts(count, length):
    """So many texts that fill a request with distinct unknown words of this length."""
    return [" ".join(unknown(ROOM // count // (length + 1), length)) for _ in range(count)]


def rows(keys, count, size):
    cycle = itertools.cycle(keys)
    return [list(itertools.islice(cycle, size)) for _ in range(count)]


def text_requests(route, **options):
    field = "input" if route == "embeddings" else "texts"
    most = 2048 if route == "embeddings" else limits.TEXTS
    for label, count, length in (
        ("one text of distinct unknown words", 1, 6),
        ("one text of long unknown words", 1, 60),
        (f"{most:,} texts of distinct unknown words", most, 6),
        ("one text of single letters", 1, 1),
    ):
        yield route, label, {field: texts(count, length), **options}
    emoji = "".join(chr(0x4E00 + rng.randrange(20_000)) for _ in range(ROOM // 3 - 9)) + " 🎉"
    yield route, "one text of Chinese", {field: [emoji], **options}


def word_requests(model):
    words = sorted(model.words, key=len)
    short, long = words[:1000], unknown(ROOM // 1003, 1000)
    yield "Lookup", "10,000 words", {"words": rows(words, 1, limits.LOOKUP_WORDS)[0]}
    yield "Lookup", "long words, by spelling", {"words": long, "spelling": True}
    pairs = [{"a": a, "b": b} for a, b in rows(unknown(20_000, 198), limits.PAIRS, 2)]
    yield "Similarity", "10,000 pairs, by spelling", {"pairs": pairs, "spelling": True}
    sums = [{"words": each} for each in rows(short, limits.QUERIES, limits.QUERY_WORDS)]
    among = {"words": rows(words, 1, limits.FILTER_WORDS)[0]}
    full = {"k": 100, "filter": {"among": among, "exclude": unknown(limits.FILTER_WORDS, 9)}}
    yield "Neighbors", "1,000 sums of 100 words, with full filters", {"queries": sums, **full}
    spelled = [{"words": each} for each in rows(unknown(100_000, 37), limits.QUERIES, 100)]
    yield "Neighbors", "100,000 words, by spelling", {"queries": spelled, "spelling": True}
    triples = [dict(zip("abc", each, strict=True)) for each in rows(words[::9], 100, 3)]
    for method in model.info()["methods"]:
        yield (
            "Analogy",
            f"100,000 hits, {method}",
            {"queries": triples, "k": 1000, "method": method},
        )
    yield from text_requests("Embed", pooling="weighted")
    yield from text_requests("embeddings", model="m")
    for label, count, length in (("10,000 sentences", limits.SENTENCES, 6), ("one line", 1, 1)):
        sentences = [f"b {text}" for text in texts(count, length)]
        yield "Infer", label, {"word": "b", "sentences": sentences}
    yield "Infer", "one word, repeated", {"word": "zq", "sentences": ["zq a " * (ROOM // 5)]}
    yield "Suggest", "1,024 characters", {"word": unknown(1, limits.WORD_CHARACTERS)[0]}


def item_requests(model):
    items = sorted(model.words, key=len)[: limits.HISTORY_ITEMS]
    fitting = ROOM // (3 + sum(map(len, items)) // len(items) + 1)
    for count in (fitting // limits.HISTORY_ITEMS, limits.QUERIES):
        histories = [{"items": each} for each in rows(items, count, min(fitting // count, 10_000))]
        asked = {"histories": histories, "k": min(limits.K, limits.HITS // count)}
        label = f"{count:,} histories of {len(histories[0]['items']):,}"
        yield "Predict", label, asked
        yield "Predict", f"{label}, explained", asked | {"explain": True, "horizon": "later"}
    strangers = [{"items": each} for each in rows(unknown(580_000, 4), 58, limits.HISTORY_ITEMS)]
    yield "Predict", "580,000 unknown items", {"histories": strangers, "k": limits.K}


def document_requests(model):
    common = " ".join(model.words[:50])
    yield "Search", "10,000 hits", {"queries": [{"text": common}] * 10, "k": limits.K}
    for label, count, length in (("42 of unknown words", 42, 6), ("1,000", 1000, 6)):
        queries = [{"text": f"{model.words[0]} {text}"} for text in texts(count, length)]
        yield "Search", f"4 MiB of queries: {label}", {"queries": queries}
    yield from text_requests("embeddings", model="m")


class Served:
    def __init__(self, store):
        command = [*COVEC, "serve", f"m={store}", "--port", "0", "--http-port", "0"]
        command += ["--log-level", "error", "--stall-seconds", "60"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.grpc, self.http = (self.process.stdout.readline().strip()[7:] for _ in range(2))
        self.over_http("Lookup", {"words": ["a"]})
        self.over_grpc("Lookup", {"words": ["a"]})
        self.idle_mb = self.mb("VmRSS")

    def mb(self, name):
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name)) * 1024 / 1e6

    def added_mb(self, transport, route, body):
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")  # resets the peak
        getattr(self, f"over_{transport}")(route, body)
        return self.mb("VmHWM") - self.idle_mb

    def over_grpc(self, route, body):
        named = {key: f"{ENUMS[key]}_{body[key]}" for key in ENUMS.keys() & body.keys()}
        named = {key: name.upper().replace("-", "_") for key, name in named.items()}
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(self.grpc, options) as channel:
            request = getattr(pb, f"{route}Request")(**body | named)
            getattr(EmbeddingServiceStub(channel), route)(request)

    def over_http(self, route, body):
        path = "/v1/embeddings" if route == "embeddings" else f"/v1/models/m/{route.lower()}"
        raw = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
        with contextlib.closing(http.client.HTTPConnection(self.http)) as connection:
            connection.request("POST", path, raw)
            reply = connection.getresponse()
            content = reply.read()
        if reply.status != 200:
            raise ValueError(f"{route} answered {reply.status}: {content[:300]}")

    def close(self):
        with self.process:
            self.process.terminate()


def measured(store, requests, only):
    server = None
    try:
        for route, label, body in requests(Model.open(store)):
            if only and route not in only:
                continue
            added = {"grpc": "", "http": ""}
            for transport in ["http"] if route == "embeddings" else added:
                # What the allocator kept of one request would count against the next.
                if server and server.mb("VmRSS") > server.idle_mb + 40:
                    server = server.close()
                server = server or Served(store)
                added[transport] = round(server.added_mb(transport, route, body))
            print(route, label, added, file=sys.stderr)
            yield Path(store).stem, route, label, *added.values()
    finally:
        if server:
            server.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="?", help="a model of text, with spelling")
    parser.add_argument("--items", help="a model of an event log")
    parser.add_argument("--documents", help="a model of documents")
    parser.add_argument("--only", nargs="+", metavar="ROUTE", help="such as Embed or embeddings")
    given = parser.parse_args()
    stores = given.words, given.items, given.documents
    kinds = zip(stores, (word_requests, item_requests, document_requests), strict=True)
    table = [row for store, kind in kinds if store for row in measured(store, kind, given.only)]
    print_table(["Model", "Route", "Request", "MB over gRPC", "MB over HTTP"], table)


if __name__ == "__main__":
    main()
