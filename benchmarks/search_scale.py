"""Generated documents of about 100 words on two workers of 2 GB, and then searched over gRPC.

python benchmarks/search_scale.py [--documents 100000 1000000] [--work FOLDER] [--only train|serve]

The words are those of `generated.py`, so none is a stop word and the commonest are in nearly every
document. A query is two to eight consecutive words of a document. Linux only.
"""

import argparse
import json
import logging
import os
import shutil
import tempfile
import time
from itertools import count, islice
from pathlib import Path

import numpy as np

from harness import PYTHON, measure, print_table
from scale import GB, MB, report, stored_bytes, usage, watching_disk

FILE_DOCUMENTS, QUERIES = 100_000, 500
WORKERS, LIMIT = 2, "2GB"


def write_documents(folder, documents):
    """Files that the folder has from an earlier call are used again."""
    from generated import Shape, _spell, _syllables, draw_ranks

    folder.mkdir(parents=True, exist_ok=True)
    shape, paths = Shape(line=1e18, document=50.0, topics=1000.0), []
    for start in range(0, documents, FILE_DOCUMENTS):
        size, rng = min(FILE_DOCUMENTS, documents - start), np.random.default_rng(start)
        paths.append(path := folder / f"{start:09}-{size}.jsonl")
        if not path.exists():
            texts = (_spell(draw_ranks(rng, 10**6, shape), _syllables()) for _ in count())
            lines = (line for text in texts for line in text.tobytes().decode().splitlines())
            rows = enumerate(islice(lines, size), start)
            path.write_text("".join(f'{{"id": "d{n}", "text": "{line}"}}\n' for n, line in rows))
    return list(map(str, paths))


def train(files, store):
    from distributed import Client, LocalCluster

    from covec.store.versions import open_target
    from covec.train import plan

    forecast = plan(files, kind="documents", workers=WORKERS, memory_limit=LIMIT)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with (
        LocalCluster(
            n_workers=WORKERS, threads_per_worker=1, memory_limit=LIMIT, **local
        ) as cluster,
        Client(cluster) as client,
        watching_disk(store) as sizes,
    ):
        pids = set(client.run(os.getpid).values())
        job = files, str(store), {"kind": "documents", "scheduler": cluster.scheduler_address}
        timed = measure(*PYTHON, Path(__file__).with_name("scale.py"), "--drive", json.dumps(job))
        killed = len(pids - set(client.run(os.getpid).values()))
        peak = max(used["peak"] for used in client.run(usage).values())
        cpu_seconds = timed.cpu_seconds + sum(client.run(time.process_time).values())
    (driver, status), kept = json.loads(timed.output).values(), stored_bytes(store)
    return [
        ("Postings", open_target(store).arrays["posting_terms"].length, forecast.cells),
        ("Seconds", timed.seconds, forecast.seconds),
        *((f"… {s}", status["seconds"][s], each) for s, each in forecast.stage_seconds.items()),
        ("CPU seconds", cpu_seconds, None),
        ("Workers killed", killed, None),
        ("Peak MB of a worker", peak / MB, forecast.worker_memory / MB),
        ("Peak MB of the driver", driver["peak"] / MB, forecast.driver_memory / MB),
        ("Peak GB on disk", max([kept, *sizes]) / GB, forecast.peak_disk / GB),
        ("GB kept", kept / GB, forecast.final_disk / GB),
    ]


def queries_from(path):
    rng, queries = np.random.default_rng(0), []
    with open(path) as file:
        for line in islice(file, QUERIES):
            words = json.loads(line)["text"].split()
            start = rng.integers(max(len(words) - 8, 1))
            queries.append(" ".join(words[start : start + rng.integers(2, 9)]))
    return queries


def serve(files, store):
    from covec.client import Client
    from serving_load import covec_server, drive, megabytes

    started, queries, rows = time.perf_counter(), queries_from(files[-1]), []
    with covec_server(store) as server, Client(server.address, timeout=300) as client:
        print(f"Ready in {time.perf_counter() - started:.0f} s, with {megabytes(server):,.0f} MB\n")
        for method in ("hybrid", "vectors", "words"):
            load = drive(
                lambda query, method=method: client.search(query, method=method), queries, 8
            )
            found, exact = (
                [
                    {hit.id for hit in client.search(q, method=method, exact=e)}
                    for q in queries[:150]
                ]
                for e in (False, True)
            )
            recall = sum(map(len, map(set.intersection, found, exact))) / sum(map(len, exact))
            rows.append([method, *load.milliseconds(), f"{recall:.3f}", load.failures.total()])
    print_table(["Over gRPC, one caller", "p50 ms", "p99 ms", "Recall at 10", "Failures"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--work", type=Path, help="keeps the documents and the stores")
    parser.add_argument("--only", choices=["train", "serve"], help="serve needs an earlier --work")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = options.work or Path(temporary)
        for documents in options.documents:
            files, store = write_documents(work / "text", documents), work / f"{documents}.covec"
            if options.only != "serve":
                shutil.rmtree(store, ignore_errors=True)
                report(f"{documents:,} documents", train(files, store))
        if options.only != "train":
            serve(files, store)


if __name__ == "__main__":
    main()
