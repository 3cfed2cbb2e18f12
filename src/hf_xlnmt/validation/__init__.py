"""Corpus validation: probable faults, reported by file, sheet and row. The data is never modified."""

from hf_xlnmt.validation.findings import FaultKind, Finding, summarize_findings
from hf_xlnmt.validation.validator import validate_corpus
