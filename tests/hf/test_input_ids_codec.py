"""Translation options survive being packed into `input_ids`."""

import random

import numpy as np
import pytest

from hf_xlnmt.modeling.hf.input_ids_codec import pack_options, unpack_batch
from hf_xlnmt.modeling.phrase_table.translation_options import SentenceOptions, TranslationOption, WordOptions, quantize
from hf_xlnmt.modeling.search.engine import pad_rows
from hf_xlnmt.modeling.search.features import get_feature_names
from hf_xlnmt.modeling.vocabulary.token_ids import FIRST_COPY, FIRST_LANGUAGE

LANGUAGE_IDS = [FIRST_LANGUAGE, FIRST_LANGUAGE + 1]


def create_random_options(generator):
    def create_ids():
        return tuple(generator.randrange(FIRST_COPY, 100_000) for _ in range(generator.randint(0, 4)))

    def create_word():
        options = tuple(
            TranslationOption(generator.randint(1, 8), quantize(generator.random()), create_ids())
            for _ in range(generator.randint(0, 6))
        )
        return WordOptions(options, create_ids(), generator.choice([None, 0.0, quantize(50 * generator.random())]))

    words = [create_word() for _ in range(generator.randint(1, 10))]
    weights = {name: quantize(generator.uniform(-3, 3)) for name in get_feature_names()}
    return SentenceOptions(words, quantize(generator.random()), quantize(2 * generator.random()), weights)


@pytest.mark.parametrize("seed", range(10))
def test_a_padded_batch_unpacks_to_its_options(seed):
    generator = random.Random(seed)
    options = [create_random_options(generator), None, create_random_options(generator)]
    input_ids = pad_rows([LANGUAGE_IDS + (pack_options(sentence) if sentence else []) for sentence in options])
    assert input_ids.max() < 2**31  # datasets stores input_ids in 32 bits
    assert unpack_batch(input_ids).options == options


def test_a_truncated_row_is_refused():
    input_ids = LANGUAGE_IDS + pack_options(create_random_options(random.Random(0)))
    for length in range(len(LANGUAGE_IDS) + 1, len(input_ids)):
        with pytest.raises(ValueError, match="Row 0 of input_ids is incomplete"):
            unpack_batch(np.array([input_ids[:length]]))
