"""Translates a document so that only its text changes.

`formats.py` lists the formats, and `markup.py` describes the segments that they extract and write back.
"""

from hf_xlnmt.documents.formats import SUFFIXES, get_format, is_document, translate_document
from hf_xlnmt.documents.job import DocumentOptions
