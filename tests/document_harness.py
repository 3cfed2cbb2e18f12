"""Stand-ins for a model, and a function that translates a document with one. Shared by the tests of every format."""

import io
import random
import re
import tempfile
from pathlib import Path

from hf_xlnmt.documents import DocumentOptions, translate_document

TAG = re.compile(r"(</?x-\d+/?>|\{x-\d+\})")


def keep_texts(texts):
    """The identity stand-in."""
    return texts


def uppercase_texts(texts):
    """A stand-in that changes every letter and moves nothing."""
    return ["".join(part if TAG.fullmatch(part) else part.upper() for part in TAG.split(text)) for text in texts]


def drop_tags(texts):
    """A stand-in that writes in upper case and loses every tag."""
    return [TAG.sub("", text) for text in uppercase_texts(texts)]


class RecordingTranslator:
    """The identity stand-in, which records its input in `texts`."""

    def __init__(self):
        self.texts = []

    def __call__(self, texts):
        self.texts.extend(texts)
        return texts

    def get_plain_texts(self):
        """Return the input without its tags. Placeholders stay."""
        return [re.sub(r"</?x-\d+/?>", "", text) for text in self.texts]


def reverse_words(texts):
    """A stand-in that writes in upper case and reverses the words. A pair of tags moves with its words."""
    return [_reorder_words(text, list.reverse) for text in uppercase_texts(texts)]


def create_shuffling_translator(seed):
    """Return a stand-in that writes in upper case and shuffles the words. A pair of tags moves with its words."""
    generator = random.Random(seed)
    return lambda texts: [_reorder_words(text, generator.shuffle) for text in uppercase_texts(texts)]


def _reorder_words(text, reorder):
    """Apply `reorder` to the list of words inside each pair, and to the outermost list, in which a pair is a word."""
    levels = [[""]]  # the words of each open pair
    for token in re.findall(r"</?x-\d+/?>|.", text, re.DOTALL):
        if re.fullmatch(r"<x-\d+>", token):
            levels[-1][-1] += token
            levels.append([""])
        elif token.startswith("</"):
            words = levels.pop()
            reorder(words)
            levels[-1][-1] += " ".join(words) + token
        elif token == " ":
            levels[-1].append("")
        else:
            levels[-1][-1] += token
    [words] = levels
    reorder(words)
    return " ".join(words)


def translate_data(name, data, translate=uppercase_texts, *, language=None, **options):
    """Return the translation, as bytes, of a file called `name` that holds `data` (bytes, or a string in UTF-8).

    `language` is the target language's code, and `options` are the fields of `DocumentOptions`.
    """
    if language:
        options["target_language"] = DocumentOptions.for_target_language(language).target_language
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, name)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return translate_document(path, translate, DocumentOptions(**options))


def save_to_bytes(document):
    """Return the file of a python-docx document or an openpyxl workbook."""
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()
