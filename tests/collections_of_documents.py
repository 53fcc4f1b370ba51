"""Small collections with planted topics, in which the right answer to a search is known."""

import json

import numpy as np

TOPICS = {
    "cars": "car automobile engine wheel brake driver highway petrol garage gearbox",
    "bread": "bread dough yeast flour oven crust baker loaf rye knead",
    "stars": "star galaxy telescope orbit comet planet nebula astronomer eclipse meteor",
    "law": "court judge verdict lawyer appeal statute jury witness trial plaintiff",
}
_FILLERS = [f"filler{number}" for number in range(30)]


def planted(count=200, seed=0, prefix=""):
    """A mapping from ids such as `cars-4` to texts. Each has a code that no other has."""
    random, documents = np.random.default_rng(seed), {}
    for number in range(count):
        topic = list(TOPICS)[number % len(TOPICS)]
        words = [*random.choice(TOPICS[topic].split(), 7), *random.choice(_FILLERS, 2)]
        documents[f"{prefix}{topic}-{number}"] = f"The {' '.join(words)} {prefix}code{number}."
    return documents


def write_documents(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (json.dumps({"_id": id, "text": text}) + "\n" for id, text in documents.items())
    path.write_text("".join(rows))
    return path


def write_beir(folder, documents):
    """With a query for each topic: its first word, to which all its documents are relevant."""
    write_documents(folder / "corpus.jsonl", documents)
    write_documents(folder / "queries.jsonl", {name: t.split()[0] for name, t in TOPICS.items()})
    judged = "".join(f"{id.partition('-')[0]}\t{id}\t1\n" for id in documents)
    (folder / "qrels").mkdir()
    (folder / "qrels" / "test.tsv").write_text(f"query-id\tcorpus-id\tscore\n{judged}")
    return folder


def ids_of(hits):
    return [hit.id for hit in hits]
