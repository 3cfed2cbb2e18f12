"""TED, Hub datasets and users' files in one schema: `source`, `target`, `src_lang`, `tgt_lang`."""

from pathlib import Path

from hf_xlnmt.corpora.directions import Direction, parse_pairs
from hf_xlnmt.corpora.hub import get_source_name
from hf_xlnmt.corpora.loading import Corpus, MissingTextError, load_corpus, load_split

SAMPLE = str(Path(__file__).with_name("sample"))
EVERYDAY = str(Path(__file__).with_name("everyday"))
