"""The batched phrase HMM against a reference that follows one beam with plain loops."""

import copy
import math
import random
from collections import defaultdict

import numpy as np
import pytest

from hf_xlnmt.modeling.phrase_table.translation_options import SentenceOptions, TranslationOption, WordOptions
from hf_xlnmt.modeling.search import option_lattice, phrase_hmm
from hf_xlnmt.modeling.search.phrase_hmm import PhraseHmm
from hf_xlnmt.modeling.vocabulary.token_ids import EOS, FIRST_COPY, FIRST_UNIT, UNKNOWN

SOURCE_LENGTH = 8
SUBWORDS = [*range(UNKNOWN + 1, UNKNOWN + 7)]
COLUMN_IDS = np.array([*range(FIRST_COPY, FIRST_COPY + SOURCE_LENGTH), EOS, UNKNOWN, *SUBWORDS])


class ReferenceHmm:
    """A path is (start position, span length, token ids, index of the next token)."""

    def __init__(self, sentence):
        self.reordering_rate = sentence.reordering_rate
        self.eos_position = len(sentence.words) + 1
        self.options = defaultdict(list, {self.eos_position: [TranslationOption(1, 1.0, (EOS,))]})
        self.deletion = defaultdict(float)
        for position, word in enumerate(sentence.words, start=1):
            phrase_mass = sum(option.probability for option in word.options if option.source_length > 1)
            word_scale = max(1 - option_lattice.PHRASE_PREFERENCE * phrase_mass, option_lattice.MIN_WORD_OPTION_SCALE)
            for span_length, probability, token_ids in word.options:
                probability *= word_scale if span_length == 1 else 1
                token_ids = tuple(token_id + position * (token_id < FIRST_UNIT) for token_id in token_ids)
                if token_ids:
                    self.options[position].append(TranslationOption(span_length, probability, token_ids))
                else:
                    self.deletion[position] += probability
        self.ends = defaultdict(float, {0: 1.0})
        self.coverage = defaultdict(float, {0: 1.0})
        self.paths = []

    def get_pass_probability(self, position):
        skip_probability = self.deletion[position] + self.reordering_rate + phrase_hmm.NOISE_PROBABILITY
        return min(self.coverage[position] + skip_probability, 1)

    def compute_transitions(self):
        transitions = defaultdict(float)
        for start in range(1, self.eos_position + 1):
            for end, end_probability in self.ends.items():
                if end < start:
                    move = math.prod(map(self.get_pass_probability, range(end + 1, start)))
                else:
                    move = phrase_hmm.BACKWARD_SCALE * self.reordering_rate * phrase_hmm.BACKWARD_DECAY ** (end - start)
                transitions[start] += end_probability * move * (1 + phrase_hmm.NOISE_PROBABILITY - self.coverage[start])
        excess = max(sum(transitions.values()) / sum(self.ends.values()), 1)
        return {start: probability / excess for start, probability in transitions.items()}

    def predict_tokens(self):
        """Return the probability and the coverage gain of each token id."""
        for start, transition in self.compute_transitions().items():
            if transition > phrase_hmm.MIN_TRANSITION_PROBABILITY:
                for span_length, probability, token_ids in self.options[start]:
                    self.paths.append(((start, span_length, token_ids, 0), transition * probability))
        self.paths = [entry for entry in self.paths if entry[1] > phrase_hmm.MIN_PATH_PROBABILITY]
        probabilities = defaultdict(float)
        gains = defaultdict(float)
        for (start, span_length, token_ids, index), probability in self.paths:
            probabilities[token_ids[index]] += probability
            gains[token_ids[index]] += probability * (1 - self.coverage[start]) * span_length / len(token_ids)
        return probabilities, gains

    def advance(self, token_id):
        emitting_paths = [(path, probability) for path, probability in self.paths if path[2][path[3]] == token_id]
        likelihood = phrase_hmm.UNEXPLAINED_PROBABILITY + sum(probability for _, probability in emitting_paths)
        end_scale = phrase_hmm.UNEXPLAINED_PROBABILITY / likelihood / sum(self.ends.values())
        self.ends = defaultdict(float, {end: probability * end_scale for end, probability in self.ends.items()})
        self.paths = []
        for (start, span_length, token_ids, index), probability in emitting_paths:
            posterior = probability / likelihood
            for position in range(start, start + span_length):
                self.coverage[position] = min(self.coverage[position] + posterior / len(token_ids), 1)
            if index + 1 == len(token_ids):
                self.ends[start + span_length - 1] += posterior
            else:
                self.paths.append(((start, span_length, token_ids, index + 1), posterior))


def create_random_sentence(generator):
    word_count = generator.randint(1, SOURCE_LENGTH - 1)
    words = []
    for index in range(word_count):
        options = []
        for _ in range(generator.randint(0, 4)):
            span_length = generator.randint(1, min(3, word_count - index))
            token_ids = generator.choices([*SUBWORDS, FIRST_COPY + span_length - 1], k=generator.randint(0, 3))
            options.append(TranslationOption(span_length, generator.uniform(0.01, 0.4), tuple(token_ids)))
        words.append(WordOptions(tuple(options)))
    return SentenceOptions(words, generator.uniform(0.01, 0.3), length_ratio=0.3, feature_weights={})


def predict_densely(hmm, sentence_indices):
    """Return the probabilities and the coverage gains, each [rows, columns]."""
    prediction = hmm.predict_tokens(np.array(sentence_indices), np.zeros((len(sentence_indices), hmm.width)))
    return np.array([prediction.probabilities, prediction.coverage_gains])[:, prediction.entry_indices]


@pytest.mark.parametrize("seed", range(25))
def test_branching_beams_equal_the_reference(seed):
    generator = random.Random(seed)
    sentences = [create_random_sentence(generator) for _ in range(3)]
    hmm = PhraseHmm(sentences, COLUMN_IDS, SOURCE_LENGTH)
    references = [ReferenceHmm(sentence) for sentence in sentences]
    sentence_indices = [0, 1, 2]
    for _ in range(6):
        probabilities, gains = predict_densely(hmm, sentence_indices)
        for row, reference in enumerate(references):
            for values, expected in zip((probabilities, gains), reference.predict_tokens(), strict=True):
                assert values[row] == pytest.approx([expected[token_id] for token_id in COLUMN_IDS], abs=1e-9)

        cells = [(row, column) for row in range(len(references)) for column in range(len(COLUMN_IDS))]
        cells = [cell for cell in cells if COLUMN_IDS[cell[1]] != EOS]
        chosen_cells = {*generator.choices(cells, [0.01 + probabilities[cell] for cell in cells], k=6)}
        parents, columns = np.array(sorted(chosen_cells)).T.copy()
        hmm.advance(parents, columns)
        sentence_indices = [sentence_indices[parent] for parent in parents]
        references = [copy.deepcopy(references[parent]) for parent in parents]
        for reference, column in zip(references, columns, strict=True):
            reference.advance(COLUMN_IDS[column])


def test_an_option_of_another_vocabulary_raises_an_error():
    words = [WordOptions((TranslationOption(1, 1.0, (SUBWORDS[-1] + 1,)),))]
    hmm = PhraseHmm([SentenceOptions(words, 0.05, 0.3, {})], COLUMN_IDS, SOURCE_LENGTH)
    with pytest.raises(IndexError):
        predict_densely(hmm, [0])


def test_certain_options_are_predicted_in_source_order_and_then_eos():
    token_ids = [(SUBWORDS[0], SUBWORDS[1]), (FIRST_COPY,), (SUBWORDS[2],)]
    words = [WordOptions((TranslationOption(1, 1.0, word_ids),)) for word_ids in token_ids]
    hmm = PhraseHmm([SentenceOptions(words, 0.05, 0.3, {})], COLUMN_IDS, SOURCE_LENGTH)
    for expected_id in (SUBWORDS[0], SUBWORDS[1], FIRST_COPY + 2, SUBWORDS[2], EOS):
        column = predict_densely(hmm, [0])[0, 0].argmax()
        assert COLUMN_IDS[column] == expected_id
        hmm.advance(np.array([0]), np.array([column]))
