import json
import math

import pytest

from collections_of_documents import planted
from covec.contract.errors import BadInputError, CheckFailedError
from covec.evaluate import evaluate
from covec.evaluate.retrieval import ranking_measures
from covec.evaluate.retrieval_sets import read_judgments, read_queries, read_search_set
from covec.model import Model
from covec.train import update

QUERIES = {
    "beir.jsonl": '{"_id": "51", "text": "rye & yeast"}\n{"_id": 52, "text": "comets"}\n',
    "marco.tsv": "51\trye & yeast\n52\tcomets\n",
    "named.tsv": "qid\tquery\n51\trye & yeast\n52\tcomets\n",
    "named.csv": "id,text\n51,rye & yeast\n,\n52,comets\n",
    "topics.301-350": "<top>\n<num> Number: 051\n<title> Topic: rye &\n yeast\n\n<desc> Other\n"
    "</top>\n<top>\n<num>52</num><title>\ncomets\n</title>\n</top>\n",
    "topics.xml": '<topics>\n<topic number="51">\n<query>rye &amp; yeast</query></topic>\n'
    '<topic number="52" type="x"><query>comets</query></topic></topics>',
}
JUDGMENTS = {
    "beir.tsv": "query-id\tcorpus-id\tscore\n51\ta\t2\n51\tb\t0\n52\tc\t1\n",
    "headless.tsv": "51\ta\t2\n51\tb\t0\n52\tc\t1\n",
    "trec.qrels": "51 0 a 2\n51  0 b -1\n\n52 Q0 c 1\n",
    "trec.tsv": "51\t0\ta\t2\n52\t0\tc\t1\n",
    "named.csv": "score,query-id,corpus-id\n2,51,a\n1.0,52,c\n",
    "rows.jsonl": '{"query-id": 51, "corpus-id": "a", "score": 2}\n'
    '{"query-id": 52, "corpus-id": "c", "score": 1}\n',
}


@pytest.mark.parametrize("name", QUERIES)
def test_each_format_gives_the_same_queries(tmp_path, name):
    (tmp_path / name).write_text(QUERIES[name])
    assert list(read_queries(tmp_path / name)) == [("51", "rye & yeast"), ("52", "comets")]


@pytest.mark.parametrize("name", JUDGMENTS)
def test_each_format_gives_the_same_judgments(tmp_path, name):
    (tmp_path / name).write_text(JUDGMENTS[name])
    assert read_judgments(tmp_path / name) == {"51": {"a": 2}, "52": {"c": 1}}


@pytest.mark.parametrize(
    ("judgments", "message"),
    [
        ("51 0 a 1\n52 c\n", "line 2: a judgment is"),
        ("qid doc grade\n51 a NaN\n52 c 1\n51 b 1\n", "line 2: a judgment is"),
        ("51 0 a 0\n", "grades no document above zero"),
        ("7 0 a 1\n", "has none of the ids"),
    ],
)
def test_faults_in_judgments_are_named(tmp_path, judgments, message):
    (tmp_path / "queries").write_text(QUERIES["marco.tsv"])
    (tmp_path / "qrels").write_text(judgments)
    with pytest.raises(BadInputError, match=message):
        read_search_set(str(tmp_path / "qrels"), tmp_path / "queries")


def test_the_measures_are_those_worked_out_by_hand():
    found = ranking_measures(["x", "b", "a", *"ijklmnop", "c"], {"a": 2, "b": 1, "c": 1, "d": 1})
    ideal = 2 + 1 / math.log2(3) + 1 / 2 + 1 / math.log2(5)
    expected = {"ndcg": (1 / math.log2(3) + 2 / 2) / ideal, "recall_at_100": 3 / 4, "mrr": 1 / 2}
    assert found == pytest.approx(expected)
    assert ranking_measures([], {"a": 1}) == {"ndcg": 0, "recall_at_100": 0, "mrr": 0}


def test_search_is_scored_beside_bm25(covec, trained, model, beir):
    files = "--queries", beir / "queries.jsonl", "--judgments", beir / "qrels" / "test.tsv"
    (result,) = json.loads(covec("evaluate", trained, *files, "--json").stdout)[0]["tests"]
    assert (result["score"], result["error"]) == pytest.approx((1, 0))
    assert (
        result["measures"]["recall_at_100"]["score"]
        == 1
        > result["measures"]["bm25_recall_at_100"]["score"]
    )
    assert evaluate(model, beir)["tests"][0]["measures"] == result["measures"]
    assert "BM25 alone: NDCG at 10" in covec("evaluate", trained, beir).stdout
    assert "--queries needs --judgments" in covec("evaluate", trained, *files[:2]).stderr


def test_a_check_stops_an_update_that_ruins_the_search(copy, beir, client):
    assert update({"more": "rye"}, store=copy, check=beir, client=client).version == 2
    ids, texts = zip(*planted().items(), strict=True)
    shifted = dict(zip(ids, texts[1:], strict=False))
    files = {"queries": beir / "queries.jsonl", "judgments": beir / "qrels" / "test.tsv"}
    with pytest.raises(CheckFailedError, match=r"NDCG at 10 1\.000 in version 2 and 0\.0"):
        update(shifted, store=copy, client=client, **files)
    assert Model.open(copy).version == 2


def test_judged_ids_match_as_written_or_else_as_numbers(index, tmp_path):
    model = index({"7": "rye", "8": "comet", "08": "court", "x": "oven"})
    (tmp_path / "queries").write_text("51\trye\n052\tcomet\n53\tcourt\n053\toven\n")
    (tmp_path / "qrels").write_text("51.0 0 7.0 1\n52 0 8 1\n53 0 08 1\n")
    (test,) = evaluate(model, queries=tmp_path / "queries", judgments=tmp_path / "qrels")["tests"]
    assert (test["score"], test["total"]) == (1, 3)
