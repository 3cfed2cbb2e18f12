"""Reading, fetching, building and aligning cross-lingual word vectors."""

from hf_xlnmt.vectors.alignment import align_to_space
from hf_xlnmt.vectors.dictionary import Precision, compute_precision_at_1, find_identical_words, read_dictionary
from hf_xlnmt.vectors.monolingual import train_vectors
from hf_xlnmt.vectors.sources import (
    check_no_other_vectors,
    check_vectors_output,
    list_vector_files,
    load_language_vectors,
    load_vectors,
    save_vectors,
)
from hf_xlnmt.vectors.space import VectorSpace, check_same_space
from hf_xlnmt.vectors.table import WordVectors
from hf_xlnmt.vectors.vec_format import read_vec, write_vec
