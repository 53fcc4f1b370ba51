"""The names and calls to record, under the release that brought them."""

from scene import RELEASES


def up_to(release, listed):
    """The lines that apply to a release: its own, and those of the releases before it."""
    known = list(RELEASES)[: list(RELEASES).index(release) + 1]
    return [line for each in known for line in listed.get(each, "").splitlines()]


PACKAGES = "covec.model covec.train covec.client covec.server covec.formats covec.evaluate"
CLASSES = "covec.model:Model covec.train:Job covec.client:Client covec.client:AsyncClient"
FUNCTIONS = {
    "7d3f047": """\
covec.train:train covec.train:update covec.train:count covec.train:jobs
covec.train.baselines:baseline covec.model.regauge:regauge covec.evaluate:evaluate
covec.formats:export covec.formats:import_file covec.server:Server covec.train:Job
covec.client:Client covec.client:AsyncClient
""",
    "cc37847": """\
covec.train:plan covec.train:find_phrases covec.train:Files covec.train:Texts
covec.store.sets:write_set covec.store.sets:list_sets covec.store.sets:remove_set
""",
}

_TESTS = "analogies.txt pairs.txt --relation relation.txt --groups groups.txt"
_COLUMNS = "--group-by user --item-column sku --order-by time --session-gap 30m"
COMMANDS = {
    "7d3f047": f"""\
count a.txt --store new.covec --window 3 --json
train --store new.covec --dim 4 --sweeps 2 --subwords --json
update b.txt --store new.covec --sweeps 1 --max-drift 0
update b.txt --store new.covec --sweeps 1 --check pairs.txt --no-promote --json
info new.covec --json
jobs new.covec --json
wait new.covec --json
sources new.covec --json
diff new.covec 1 2 --json
baseline svd --store new.covec --dim 4 --json
regauge new.covec --power 0.5 --no-promote --json
versions new.covec --json
promote new.covec 2
prune new.covec --keep 1 --dry-run --json
prune new.covec --keep 1 --tokens --json
export plain.covec out.vec --format word2vec
export plain.covec vocab.txt --format vocab
export plain.covec counts.bin --format cooccurrence
import vocab.txt --store other.covec --format vocab --json
import counts.bin --store other.covec --format cooccurrence --json
import out.vec --store other.covec --format word2vec --json
info other.covec --json
info updated.covec@2 --json
index plain.covec --json
lookup subwords.covec w1 w11x --unit --spelling --json
neighbors plain.covec w1 w4 --negative w2 -k 3 --among w7 --among w10 --exclude w5 --json
analogy plain.covec w1 w4 w2 --method GAUGE-FREE --exact --min-count 2 --json
similarity plain.covec w1 w4 --json
embed plain.covec "w1 w4" w2 --json
infer plain.covec novel uses.txt --json
infer plain.covec novel uses.txt -k 2 --json
evaluate plain.covec {_TESTS} --json
explain plain.covec w1 w4 --json
report plain.covec report.html {_TESTS}
tokenize a.txt
wait stopped-in-sweeps.covec
cancel stopped-in-sweeps.covec
resume stopped-in-sweeps.covec --json
cancel stopped-in-sweeps.covec
lookup damaged.covec w1
promote damaged.covec 1
lookup plain.covec absent
lookup plain.covec@9 w1
lookup absent.covec w1
neighbors plain.covec
lookup plain.covec w1 --no-such-flag
train absent.txt --store new.covec
train a.txt --store new.covec --dim 0
lookup plain.covec w1 --expected-space other
lookup grpc://127.0.0.1:CLOSED_PORT w1 --timeout 0.2
--version
""",
    "cc37847": f"""\
plan a.txt --dim 4 --json
plan a.csv {_COLUMNS} --dim 4 --json
phrases phrased.txt --json
train phrased.txt --store best.covec --quality high --find-phrases --dim 4 --sweeps 1 --json
train a.csv --store shop.covec {_COLUMNS} --dim 4 --sweeps 1 --json
update b.csv --store shop.covec --sweeps 1 --check held.csv --no-promote --json
info shop.covec --json
sources shop.covec --json
sets shop.covec in-stock stock.txt --json
sets shop.covec --json
sets shop.covec in-stock --json
predict shop.covec w1 w4 -k 2 --among-set in-stock --keep-seen --json
predict shop.covec --file b.csv --json
predict shop.covec --file b.csv --out next.csv
neighbors shop.covec --all -k 2 --out related.parquet
evaluate shop.covec --sequences held.csv --json
sets shop.covec --remove in-stock
predict shop.covec w1 --among-set in-stock
embed plain.covec "w1 w4" w2 --pooling weighted --json
embed plain.covec --file a.txt --out a.npy
export plain.covec out.parquet --format parquet
export plain.covec synonyms.txt --format solr-synonyms --min-cosine 0.5
diff updated.covec 1 2 --check pairs.txt --html diff.html
""",
}

REQUESTS = {
    "cc37847": """\
GET /
GET /healthz
GET /readyz
GET /openapi.json
GET /v1/models
GET /v1/models/plain
GET /v1/models/events@1
POST /v1/embeddings {"model": "plain", "input": ["w1 w4"], "dimensions": 4}
POST /v1/embeddings {"model": "plain@1", "input": "w1", "encoding_format": "base64"}
POST /v1/models/subwords/lookup {"words": ["w1", "w11x"], "unit": true, "spelling": true}
POST /v1/models/plain/neighbors {"queries": [{"words": ["w1"], "negative": ["w2"]}], "k": 2}
POST /v1/models/plain/neighbors {"queries": [{"words": ["absent"]}]}
POST /v1/models/plain/neighbors {"queries": [{"words": ["w1"]}], "filter": {"min_count": 2}}
POST /v1/models/plain/analogy {"queries": [{"a": "w1", "b": "w4", "c": "w2"}], "method": "3cosmul"}
POST /v1/models/plain/similarity {"pairs": [{"a": "w1", "b": "w4"}]}
POST /v1/models/plain/embed {"texts": ["w1 w4"], "pooling": "weighted"}
POST /v1/models/plain/infer {"word": "novel", "sentences": ["w1 novel w4"]}
POST /v1/models/plain/suggest {"word": "w11x"}
POST /v1/models/events/predict {"histories": [{"items": ["w1", "absent"]}], "keep_seen": true}
POST /v1/models/events/predict {"histories": [{"items": []}], "filter": {"among_set": "in-stock"}}
POST /v1/models/events/predict {"histories": [{"items": []}], "filter": {"among_set": "absent"}}
POST /v1/models/absent/lookup {"words": ["w1"]}
POST /v1/models/plain@space:other/lookup {"words": ["w1"]}
POST /v1/models/plain/lookup {"misspelt": ["w1"]}
GET /v1/models/plain/lookup
""",
}
