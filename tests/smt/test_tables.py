"""Properties of the n-gram model, and of reading a dictionary's cells."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_xlnmt.corpora import Direction
from hf_xlnmt.corpora.dictionaries import read_dictionaries
from hf_xlnmt.modeling.search.ngram_model import NGRAM_ORDER
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, START
from hf_xlnmt.smt.kneser_ney import estimate_ngram_model

UNITS = range(EOS + 100, EOS + 106)
WORD = st.text("abcñʉ'", min_size=1, max_size=6).map("k{}a".format)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from(UNITS), max_size=9), max_size=40),
    st.lists(st.sampled_from(UNITS), max_size=NGRAM_ORDER - 1),
)
def test_after_any_context_the_probabilities_add_up_to_one(sentences, context):
    ngrams = estimate_ngram_model(
        [*sentences, UNITS], [index // 2 for index in range(len(sentences) + 1)], 3, len(UNITS) + 1
    )
    rows = np.array([[*[START] * NGRAM_ORDER, *context, unit][-NGRAM_ORDER:] for unit in (*UNITS, EOS)])
    assert np.exp(ngrams.score(rows, 3)).sum() == pytest.approx(1, abs=1e-4)


def test_a_seen_continuation_is_more_probable_and_only_in_its_own_language():
    ngrams = estimate_ngram_model([UNITS[:4]] * 3 + [UNITS[::-1]], range(4), 1, len(UNITS) + 1)
    rows = np.array([[*UNITS[:3], unit] for unit in UNITS])
    assert ngrams.score(rows, 1).argmax() == 3 and np.ptp(ngrams.score(rows, 2)) == 0


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(WORD, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=4),
    st.sampled_from(["; ", ",", " / ", "|", " 2. ", " (n.); ", " [rare, old] 3) ", "；"]),
)
def test_each_sense_of_a_cell_is_an_entry(tmp_path_factory, senses, separator):
    path = tmp_path_factory.mktemp("list") / "words.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("English", "Bambara"), ("dog", separator.join(senses)), ("cat", "")])
    entries = read_dictionaries([str(path)], [Direction("eng", "bam")], [], "utf-8")
    assert [*entries] == [("dog", sense, "eng", "bam") for sense in senses]
