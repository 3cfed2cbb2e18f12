"""The indexes of similar words, against a comparison with every word."""

import math
import random
from collections import Counter

import pytest

from hf_xlnmt.modeling.phrase_table import spelling_index, stem_index

RESULT_COUNT = 5


def create_words(seed):
    generator = random.Random(seed)
    return list(dict.fromkeys("".join(generator.choices("abcé𐐨", k=generator.randint(1, 7))) for _ in range(200)))


def check_results(results, similarities, min_similarity):
    expected = sorted((value for value in similarities.values() if value >= min_similarity), reverse=True)
    assert list(results.values()) == pytest.approx(expected[:RESULT_COUNT])
    assert list(results.values()) == pytest.approx([similarities[word] for word in results])


@pytest.mark.parametrize("seed", range(3))
def test_the_spelling_index_finds_the_most_similar_words(seed):
    words = create_words(seed)
    index = spelling_index.SpellingIndex(words)
    for query in [*create_words(seed + 10)[:30], "xyz"]:
        similarities = {word: spelling_index.compute_similarity(query, word) for word in words}
        check_results(index.find_similar_words(query, RESULT_COUNT), similarities, spelling_index.MIN_SIMILARITY)


@pytest.mark.parametrize("seed", range(3))
def test_the_stem_index_finds_the_most_similar_words(seed):
    words = create_words(seed)
    ngram_sets = {word: stem_index.extract_ngrams(word) for word in words}
    counts = Counter(ngram for ngrams in ngram_sets.values() for ngram in ngrams)

    def weigh_ngrams(ngrams):
        return sum(
            math.log((len(words) + 2) / (counts.get(ngram, 1) + 1)) ** stem_index.IDF_EXPONENT for ngram in ngrams
        )

    index = stem_index.StemIndex(words)
    for query in [*create_words(seed + 10)[:30], "xyz", "abx"]:
        query_ngrams = stem_index.extract_ngrams(query)
        similarities = {
            word: 2 * weigh_ngrams(ngrams & query_ngrams) / (weigh_ngrams(ngrams) + weigh_ngrams(query_ngrams))
            for word, ngrams in ngram_sets.items()
        }
        check_results(index.find_similar_words(query, RESULT_COUNT), similarities, stem_index.MIN_SIMILARITY)
