"""Lexicon replacement: substituting each word with its nearest neighbour in another language."""

from hf_xlnmt.lexicon.replacement import replace_words, replacement_table
from hf_xlnmt.vectors.exact_search import Measure
