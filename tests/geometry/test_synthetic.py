import re
from collections import Counter

from covec.train.synthetic import (
    ANALOGY_QUERIES,
    NEIGHBOR_QUERIES,
    SECTOR_OF_COMPANY,
    write_corpus,
)


def test_a_longer_corpus_continues_a_shorter_one_of_the_same_seed(tmp_path):
    short, long, other = (
        write_corpus(tmp_path / f"{size}-{seed}", size, seed).corpus.read_text().splitlines()
        for size, seed in ((20, 1), (50, 1), (20, 2))
    )
    assert len(long) == 50
    assert long[:20] == short != other


def test_the_corpus_holds_every_word_of_the_questions(tmp_path):
    files = write_corpus(tmp_path, 300)
    questions = [line for line in files.analogies.read_text().splitlines() if line[0] != ":"]
    assert len(questions) == 150 + 480
    asked = {*" ".join(questions).split(), *NEIGHBOR_QUERIES}.union(*ANALOGY_QUERIES)
    assert asked <= set(re.findall(r"\w+", files.corpus.read_text().lower()))


def test_jargon_is_commonest_in_the_reports_of_its_own_sector(tmp_path):
    files = write_corpus(tmp_path, 1000)
    uses = {sector: Counter() for sector in SECTOR_OF_COMPANY.values()}
    for report in files.corpus.read_text().lower().splitlines():
        words = re.findall(r"\w+", report)
        company = next((word for word in words if word in SECTOR_OF_COMPANY), None)
        if company:
            uses[SECTOR_OF_COMPANY[company]].update(words)
    for word, label in map(str.split, files.groups.read_text().splitlines()):
        assert max(uses, key=lambda sector: uses[sector][word]) == label
