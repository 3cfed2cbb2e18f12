import gzip
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hf_xlnmt.vectors import WordVectors, read_vec, write_vec

ROWS = "och 0.1 -2e-3\n\u00a0 3 4\nt.\u00a0ex 5 6\n"
WORDS = st.text(st.characters(codec="utf-8", exclude_characters=" \n\0\ufeff"), min_size=1, max_size=5).map(
    lambda word: unicodedata.normalize("NFC", word)
)


def write_and_read(tmp_path, text, **options):
    (tmp_path / "a.vec").write_bytes(text.encode())
    return read_vec(tmp_path / "a.vec", **options)


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "3 2\n" + ROWS,
        "99999999999999 2\n" + ROWS,
        ROWS.replace("\n", " \n"),
        "\ufeff" + ("3 2\n" + ROWS).replace("\n", " \r\n"),
        ROWS.removesuffix("\n"),
        ROWS + "\n\n",
    ],
)
def test_header_bom_and_line_ending_variants_give_the_same_vectors(tmp_path, text):
    vectors = write_and_read(tmp_path, text)
    assert vectors.words == ["och", "\u00a0", "t.\u00a0ex"]
    assert vectors.table.tobytes() == np.array([[0.1, -2e-3], [3, 4], [5, 6]], np.float32).tobytes()


def test_read_vec_decompresses_gzip(tmp_path):
    (tmp_path / "a.vec.gz").write_bytes(gzip.compress(ROWS.encode()))
    assert read_vec(tmp_path / "a.vec.gz").words == write_and_read(tmp_path, ROWS).words


def test_duplicate_word_keeps_its_first_vector_and_reading_stops_at_the_limit(tmp_path):
    vectors = write_and_read(tmp_path, "pa\u030a 1 2\npå 3 4\nnu 5 6\nbroken\n", limit=2)
    assert vectors.words == ["på", "nu"]
    assert vectors.table.tolist() == [[1, 2], [5, 6]]


@pytest.mark.parametrize(
    "row", ["x", "x 1", "x 1 2 3", "x 1 two", "x 1 nan", "x 1 1e99", "x 1  2", "x" * 20_000 + " 1 2"]
)
def test_malformed_row_error_gives_the_line_number(tmp_path, row):
    valid_rows = "".join(f"w{number} 1 2\n" for number in range(300))
    with pytest.raises(ValueError, match=r"a\.vec, line 302"):
        write_and_read(tmp_path, f"301 2\n{valid_rows}{row}\nlast 1 2\n")


@pytest.mark.parametrize(
    ("text", "message"), [("", "no word vectors"), ("5 300\n", "no word vectors"), ("x" + " 1" * 20_000, "limits")]
)
def test_empty_or_oversized_file_is_rejected(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, text)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(data=st.data(), words=st.lists(WORDS, min_size=1, unique=True), name=st.sampled_from(["a.vec", "a.vec.gz"]))
def test_write_and_read_round_trip_exactly(tmp_path_factory, data, words, name):
    numbers = st.floats(width=32, allow_nan=False, allow_infinity=False)
    table = data.draw(arrays(np.float32, (len(words), data.draw(st.integers(1, 4))), elements=numbers))
    path = tmp_path_factory.mktemp("vec") / name
    write_vec(path, WordVectors(words, table))
    vectors = read_vec(path)
    assert (vectors.words, vectors.table.tobytes()) == (words, table.tobytes())


def test_write_vec_rejects_a_word_with_a_space(tmp_path):
    with pytest.raises(ValueError, match="'a b'"):
        write_vec(tmp_path / "a.vec", WordVectors(["a b"], np.ones((1, 2), np.float32)))
    assert not (tmp_path / "a.vec").exists()
