"""Training the OOV model on the rare words of a corpus, which are the most similar to the words that it lacks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import torch

from hf_xlnmt.modeling.phrase_table.oov_features import CandidateMethod
from hf_xlnmt.modeling.phrase_table.oov_translator import (
    MAX_AFFIX_LENGTH,
    MIN_STEM_LENGTH,
    OovModel,
    OovTranslator,
    RewriteRule,
    WordTranslations,
)
from hf_xlnmt.modeling.phrase_table.stem_index import compute_overlap, extract_ngrams
from hf_xlnmt.smt.character_alignment import learn_character_map

MAX_RULES = 40  # of each kind
MIN_RULE_COUNT = 3
MAX_INFIX_LENGTH = 3
MIN_COGNATE_SIMILARITY = 0.6  # of a word and its translation, for infix rules to be extracted
MAX_EXAMPLES = 2500
MAX_ITERATIONS = 50
MAX_SCORE = 30  # keeps exp() finite during the line search
PARTIAL_CREDIT = 0.8  # times the squared overlap with the translation, if no candidate is exact: one may have its stem
MISS_CREDIT = 0.1  # for predicting that every candidate is wrong
L2_PENALTY = 0.4
MIN_SAVED_WEIGHT = 0.05
PRIOR_WEIGHTS = {  # the mean of the L2 prior, which decides where there are few examples
    CandidateMethod.COPY.value: 1.0,
    CandidateMethod.TRANSLITERATION.value: -1.0,
    CandidateMethod.REWRITE.value: -3.0,
    CandidateMethod.STEM.value: 0.0,
    CandidateMethod.TARGET_NEIGHBOR.value: -3.0,
    CandidateMethod.SOURCE_NEIGHBOR.value: -2.0,
}


class RareWord(NamedTuple):
    """A training example.

    Attributes:
        word: The source word, in lower case.
        translation: Its single-word translation, or an empty string if none is known.
        is_name: Whether it was capitalized inside a sentence.
        is_only_source: Whether the translation occurs only with this word, and so must be held out with it.
    """

    word: str
    translation: str
    is_name: bool
    is_only_source: bool


class _Rule(NamedTuple):
    old: str
    new: str


class _StemMatch(NamedTuple):
    """The span of a stem in a word, and that of its copy or translation in the word's translation."""

    source_start: int
    source_end: int
    target_start: int
    target_end: int


def train_oov_model(
    rare_words: Sequence[RareWord],
    translations: WordTranslations,
    target_counts: Mapping[str, int],
    partial_credit: float = PARTIAL_CREDIT,
) -> OovModel:
    """Return the parameters of an `OovTranslator`.

    Args:
        rare_words: The examples that the feature weights are fitted to.
        translations: The known words, from whose best translations the rewrite rules are extracted.
        target_counts: The count of each known target word.
        partial_credit: 0 fits the probability of the exact translation, and ignores its other forms.
    """
    prefix_counts = Counter[_Rule]()
    suffix_counts = Counter[_Rule]()
    infix_counts = Counter[_Rule]()
    for word, word_translations in translations.items():
        translation, _ = word_translations[0]
        matcher = SequenceMatcher(None, word, translation, autojunk=False)
        stems = list(_match_stems(word, translation, matcher, translations))
        prefixes = (_Rule(word[: stem.source_start], translation[: stem.target_start]) for stem in stems)
        suffixes = (_Rule(word[stem.source_end :], translation[stem.target_end :]) for stem in stems)
        _count_rules(prefix_counts, prefixes, MAX_AFFIX_LENGTH)
        _count_rules(suffix_counts, suffixes, MAX_AFFIX_LENGTH)
        _count_rules(infix_counts, _extract_infix_rules(word, translation, matcher), MAX_INFIX_LENGTH)
    rules = OovModel(_select_rules(prefix_counts), _select_rules(suffix_counts), _select_rules(infix_counts))
    rules.character_map = learn_character_map((word, best[0]) for word, (best, *_) in translations.items())
    examples = rare_words[:: 1 + len(rare_words) // MAX_EXAMPLES]
    translator = OovTranslator(rules, translations, target_counts)
    return replace(rules, feature_weights=_fit_weights(translator, examples, partial_credit))


def _match_stems(
    word: str, translation: str, matcher: "SequenceMatcher[str]", translations: WordTranslations
) -> Iterator[_StemMatch]:
    """Yield the longest common substring, and each known word inside `word` whose translation is in `translation`."""
    source_start, target_start, length = matcher.find_longest_match()
    if length >= MIN_STEM_LENGTH:
        yield _StemMatch(source_start, source_start + length, target_start, target_start + length)
    for start in range(MAX_AFFIX_LENGTH + 1):
        min_end = max(len(word) - MAX_AFFIX_LENGTH, start + MIN_STEM_LENGTH)
        max_end = len(word) if start else len(word) - 1  # the whole word is not its own stem
        for end in range(min_end, max_end + 1):
            for target_stem, _ in translations.get(word[start:end], ())[:1]:
                target_start = translation.find(target_stem)
                if len(target_stem) >= MIN_STEM_LENGTH and target_start >= 0:
                    yield _StemMatch(start, end, target_start, target_start + len(target_stem))


def _extract_infix_rules(word: str, translation: str, matcher: "SequenceMatcher[str]") -> Iterator[_Rule]:
    """Yield each edit between two cognates after their first letter, without and with one letter of left context."""
    if matcher.ratio() <= MIN_COGNATE_SIMILARITY:
        return
    for operation, source_start, source_end, target_start, target_end in matcher.get_opcodes():
        if operation == "equal" or source_start == 0:
            continue
        for context_length in (0, 1):
            old = word[source_start - context_length : source_end]
            if old:
                yield _Rule(old, translation[target_start - context_length : target_end])


def _count_rules(counts: Counter[_Rule], word_rules: Iterator[_Rule], max_length: int) -> None:
    """Count each distinct rule of one word once."""
    for rule in dict.fromkeys(word_rules):
        if 0 < max(len(rule.old), len(rule.new)) <= max_length:
            counts[rule] += 1


def _select_rules(counts: Counter[_Rule]) -> list[RewriteRule]:
    return [list(rule) for rule, count in counts.most_common(MAX_RULES) if count >= MIN_RULE_COUNT]


def _compute_credit(candidate: str, translation: str, partial_credit: float) -> float:
    if candidate == translation:
        return 1.0
    if not partial_credit:
        return 0.0
    return partial_credit * compute_overlap(extract_ngrams(candidate), extract_ngrams(translation)) ** 2


def _fit_weights(translator: OovTranslator, examples: Sequence[RareWord], partial_credit: float) -> dict[str, float]:
    """Maximize the log of each example's expected credit. "All are wrong" has credit as far as no candidate has."""
    id_by_feature = {name: feature_id for feature_id, name in enumerate(PRIOR_WEIGHTS)}
    feature_id_list: list[int] = []
    feature_count_list = []
    example_id_list = []
    credit_list = []
    for example_id, example in enumerate(examples):
        held_out_target = example.translation if example.is_only_source else ""
        candidates = list(translator.generate_candidates(example.word, example.is_name, held_out_target))
        is_reachable = any(text == example.translation for text, _ in candidates)
        for text, features in candidates:
            feature_count_list.append(len(features))
            feature_id_list += [id_by_feature.setdefault(name, len(id_by_feature)) for name in features]
            example_id_list.append(example_id)
            credit_list.append(_compute_credit(text, example.translation, 0 if is_reachable else partial_credit))
    if not examples:
        return dict(PRIOR_WEIGHTS)

    feature_ids = np.array(feature_id_list)  # [feature occurrences]
    feature_counts = np.array(feature_count_list)  # [candidates]
    offsets = feature_counts.cumsum() - feature_counts  # [candidates]
    example_ids = torch.tensor(example_id_list)  # [candidates]
    credits = torch.tensor(credit_list, dtype=torch.float32)  # [candidates]
    best_credits = torch.zeros(len(examples)).scatter_reduce_(0, example_ids, credits, "amax")  # [examples]
    miss_credits = MISS_CREDIT * (1 - best_credits)  # [examples]
    prior = torch.tensor([PRIOR_WEIGHTS.get(name, 0.0) for name in id_by_feature])  # [features]
    weights = prior.clone()  # [features]
    optimizer = torch.optim.LBFGS([weights], max_iter=MAX_ITERATIONS, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        """Set the gradient too. Autograd is many times slower at the sums over features."""
        scores = torch.from_numpy(np.add.reduceat(weights.numpy()[feature_ids], offsets)).requires_grad_()
        odds = scores.clamp(-MAX_SCORE, MAX_SCORE).exp()  # [candidates]
        credited_odds = miss_credits.index_add(0, example_ids, odds * credits)  # [examples]
        normalizers = torch.ones(len(examples)).index_add(0, example_ids, odds)  # [examples]
        loss = (normalizers.log() - credited_odds.log()).sum() + L2_PENALTY * (weights - prior).square().sum()
        [score_gradient] = torch.autograd.grad(loss, scores)  # [candidates]
        feature_gradient = np.bincount(feature_ids, score_gradient.numpy().repeat(feature_counts), len(weights))
        weights.grad = torch.from_numpy(feature_gradient).float() + 2 * L2_PENALTY * (weights - prior)
        return loss.detach()

    optimizer.step(compute_loss)
    named_weights = zip(id_by_feature, weights.tolist(), strict=True)
    return {name: round(weight, 2) for name, weight in named_weights if abs(weight) > MIN_SAVED_WEIGHT}
