"""How each step of SDE embeds pairs of synonyms from two related languages (Wang et al. 2019, section 5)."""

from collections.abc import Iterator

import numpy as np
import torch

from hf_xlnmt.comparison.systems import ComparedModel
from hf_xlnmt.comparison.word_gains import SynonymPair, Synonyms
from hf_xlnmt.corpora import Direction
from hf_xlnmt.modeling.network.source_batch import SourceBatch
from hf_xlnmt.reports.charts import Chart, draw_heat_map, draw_word_map

MAX_SYNONYM_PAIRS = 12
MIN_WORD_LENGTH = 5
EPSILON = 1e-12
STEP_TITLES = {
    "spelling": "step 1, spelling",
    "language": "step 2, the language transform",
    "embedding": "all four steps",
}


@torch.no_grad()
def draw_step_charts(
    model: ComparedModel, synonyms: Synonyms, direction: Direction, related_language: str
) -> Iterator[Chart]:
    """Yield a heat map of latent attention similarity, and a map of the word embeddings after each step.

    Args:
        model: A model with an SDE embedder.
        synonyms: Between `direction.source` and `related_language`. With under two usable pairs, nothing is yielded.
    """
    synonym_pairs = _select_synonym_pairs(synonyms)
    pair_count = len(synonym_pairs)
    if pair_count < 2:
        return
    words = [pair.word for pair in synonym_pairs] + [pair.related_word for pair in synonym_pairs]
    languages = [direction.source] * pair_count + [related_language] * pair_count

    network = model.translator.model
    encoding = model.translator.tokenizer(words, src_lang=languages, tgt_lang=direction.target, return_tensors="pt")
    source_batch = SourceBatch.from_input_ids(encoding["input_ids"], network.device)
    step_outputs = network.embedder.compute_steps(source_batch)
    word_indices = source_batch.word_indices[:, 1]  # [2 * pairs]; position 0 is the target language's token

    if step_outputs.latent_attention is not None:
        yield _draw_attention_similarity(model.name, step_outputs.latent_attention[word_indices].cpu(), synonym_pairs)
    for step_name, title in STEP_TITLES.items():
        embeddings = getattr(step_outputs, step_name)[word_indices].cpu().numpy()  # [2 * pairs, embedding_size]
        points = _project_to_plane(embeddings).reshape(2, pair_count, 2)
        chart = Chart("SDE", f"Synonyms in {model.name} after {title}, on their first two principal axes.")
        yield draw_word_map(chart, points, synonym_pairs, [direction.source, related_language])


def _draw_attention_similarity(model_name: str, attention: torch.Tensor, synonym_pairs: list[SynonymPair]) -> Chart:
    """`attention` is [2 * pairs, latent_size]: the rows of the words, then those of the related words."""
    word_attention, related_attention = attention.clamp(min=EPSILON).chunk(2)
    log_ratios = word_attention.log()[:, None] - related_attention.log()  # [pairs, pairs, latent_size]
    divergence = (word_attention[:, None] * log_ratios).sum(-1).numpy()  # [pairs, pairs], KL(word || related word)
    similarity = 1 - divergence / max(divergence.max(), EPSILON)
    is_synonym = np.eye(len(synonym_pairs), dtype=bool)
    caption = (
        f"Similarity of latent attention in {model_name}, with synonyms on the diagonal. The mean KL divergence is "
        f"{divergence[is_synonym].mean():.2g} for synonyms, and {divergence[~is_synonym].mean():.2g} for others."
    )
    row_labels = [pair.word for pair in synonym_pairs]
    column_labels = [pair.related_word for pair in synonym_pairs]
    return draw_heat_map(Chart("SDE", caption), similarity, row_labels, column_labels)


def _project_to_plane(vectors: np.ndarray) -> np.ndarray:
    """Project [count, size] vectors onto their first two principal components, giving [count, 2]."""
    left_vectors, singular_values, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    return (left_vectors * singular_values)[:, :2]


def _select_synonym_pairs(synonyms: Synonyms) -> list[SynonymPair]:
    """Return the most frequent pairs of long words that differ in spelling. No word occurs twice."""
    selected_pairs: list[SynonymPair] = []
    used_words: set[str] = set()
    for pair, _ in synonyms.pair_counts.most_common():
        are_long_words = all(len(word) >= MIN_WORD_LENGTH and word.isalpha() for word in pair)
        if are_long_words and pair.word != pair.related_word and used_words.isdisjoint(pair):
            selected_pairs.append(pair)
            used_words.update(pair)
    return selected_pairs[:MAX_SYNONYM_PAIRS]
