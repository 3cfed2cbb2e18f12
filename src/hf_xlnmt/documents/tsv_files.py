"""TSV, which differs from CSV only in the delimiter that a file of one column gets."""

from hf_xlnmt.documents.csv_files import translate_delimited_file
from hf_xlnmt.documents.job import TranslationJob


def translate_file(data: bytes, job: TranslationJob) -> bytes:
    return translate_delimited_file(data, job, default_delimiter="\t")
