"""Metrics, and the results file that stores them."""

from hf_xlnmt.evaluation.metrics import Score, Scorer, Uncertainty, get_tokenizer_remark
from hf_xlnmt.evaluation.results import POOLED, RESULTS_FILE, Component, Result, read_results, record_results
from hf_xlnmt.evaluation.wrong_language import LanguageIdentifier
