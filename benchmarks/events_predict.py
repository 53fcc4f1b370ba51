"""`predict` over gRPC: its recall of the exact answer, and its latency.

    python benchmarks/events_predict.py STORE [LOG --order-by COLUMN] [--horizon later]

The histories are those of a log with the columns `user` and `item`. Without one, they are visits
on a later day than those of a store from events_scale.py.
"""

import argparse
import os
import time
from functools import partial

import numpy as np

from covec.client import Client
from covec.events.sequences import read_sessions
from covec.settings.events import Events
from covec.store.versions import open_target
from covec.v1 import embedding_pb2 as pb
from events_scale import DAYS, one_day
from serving_load import covec_server, drive, megabytes, print_table, recall, stub_to

QUERIES = 500
LENGTHS = {"1 item": (1, 1), "2 to 9 items": (2, 9), "10 items or more": (10, 10**9)}


def histories_of(options):
    if options.log:
        sessions = read_sessions(options.log, Events(group_by="user", order_by=options.order_by))
    else:
        day = one_day(
            DAYS, 100_000, int(np.count_nonzero(open_target(options.store).read("counts"))), 10**9
        )
        sessions = read_sessions(day, Events(group_by="user", order_by="time"))
        sessions = [session for session in sessions if session.group != "0"]  # the crawler
    order = np.random.default_rng(0).permutation(len(sessions))
    histories = [sessions[at].items for at in order]
    return histories + [history[:1] for history in histories[:QUERIES]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("log", nargs="?")
    parser.add_argument("--order-by", default="time")
    parser.add_argument("--horizon", choices=["next", "later"], default="next")
    parser.add_argument("--seconds", type=float, default=2.0, help="for each measurement")
    options, rows = parser.parse_args(), []
    os.environ.pop("COVEC_TOKEN", None)
    histories, began = histories_of(options), time.perf_counter()
    with covec_server(options.store) as server, Client(server.address, timeout=300) as client:
        print(f"Ready after {time.perf_counter() - began:.0f} s, in {megabytes(server):,.0f} MB\n")
        call = stub_to(server.address).Predict
        predict = partial(client.predict_batch, horizon=options.horizon)
        horizon = f"HORIZON_{options.horizon.upper()}"
        for name, (least, most) in LENGTHS.items():
            chosen = [each for each in histories if least <= len(each) <= most][:QUERIES]
            if not chosen:
                continue
            row = [name, len(chosen), f"{recall(predict, chosen):.4f}"]
            for exact in (False, True):
                requests = [
                    pb.PredictRequest(histories=[{"items": h}], exact=exact, horizon=horizon)
                    for h in chosen
                ]
                row.append(", ".join(drive(call, requests, options.seconds).milliseconds()))
            rows.append(row)
    print_table(["History", "Queries", "Recall@10", "p50, p99 ms", "The same, exact"], rows)


if __name__ == "__main__":
    main()
