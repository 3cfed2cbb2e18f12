"""Learning a language's orthography from its corpus."""

from hf_xlnmt.orthography.description import describe_orthography
from hf_xlnmt.orthography.learning import MAX_LINES, create_default_orthography, learn_orthography
from hf_xlnmt.orthography.overrides import parse_overrides
from hf_xlnmt.orthography.word_counts import (
    count_words,
    find_sentence_initial_tokens,
    merge_case_variants,
    sort_word_counts,
)
