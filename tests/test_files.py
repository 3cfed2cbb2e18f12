import gzip
import io
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_xlnmt.files import MAX_FILE_LINE_CHARACTERS, decode_lines, read_lines, write_atomically

LINE_STRATEGY = st.text(st.characters(codec="utf-8", exclude_characters="\n\r\0\ufeff"))


def decode_all_lines(data, encoding="utf-8"):
    return list(decode_lines(io.BytesIO(data), "input", encoding))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(LINE_STRATEGY), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_lines_round_trip_with_any_newline_and_encoding(lines, newline, encoding):
    assert decode_all_lines("".join(line + newline for line in lines).encode(encoding), encoding) == lines


@pytest.mark.parametrize("separator", "\u2028\u2029\x85\f\r")
def test_only_a_line_feed_ends_a_line(separator):
    assert decode_all_lines(f"\ufeffa{separator}b\n\nc".encode()) == [f"a{separator}b", "", "c"]


@pytest.mark.parametrize(
    ("data", "encoding", "line_number"),
    [
        (b"fine\n" * 5000 + "größer\n".encode("cp1252"), "utf-8", 5001),
        (b"fine\ncut \xc3", "utf-8", 2),
        ("text\n".encode("utf-16-le"), "utf-8", 1),
        (b"text\n\n", "utf-16", 1),
    ],
    ids=["cp1252", "truncated", "utf-16 as utf-8", "utf-8 as utf-16"],
)
def test_a_decoding_error_names_the_line_and_the_encoding_flag(data, encoding, line_number):
    with pytest.raises(ValueError, match=f"input, line {line_number}: .*--encoding"):
        decode_all_lines(data, encoding)


def test_an_unknown_encoding_is_named_in_the_error():
    with pytest.raises(ValueError, match="Unknown --encoding 'utf-9'"):
        decode_all_lines(b"", "utf-9")


def test_a_line_arrives_before_the_pipe_closes_and_the_pipe_stays_open():
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor, "rb") as source, os.fdopen(write_descriptor, "wb", buffering=0) as sink:
        lines = decode_lines(source, "pipe")
        for word in ("one", "two"):
            sink.write(f"{word}\n".encode())
            assert next(lines) == word
        lines.close()
        assert not source.closed


def test_an_overlong_line_is_rejected_before_it_is_read_in_full():
    stream = io.BytesIO(b"a" * MAX_FILE_LINE_CHARACTERS + b"\r\n" + b"b" * 5 * MAX_FILE_LINE_CHARACTERS)
    with pytest.raises(ValueError, match="line 2: longer than 1,000,000"):
        list(decode_lines(stream, "input"))
    assert stream.tell() < 3 * MAX_FILE_LINE_CHARACTERS


@pytest.mark.parametrize(
    "data",
    [b"plain", gzip.compress(b"text\n" * 99)[:-12], gzip.compress(b"")[:10] + b"\xff" * 9],
    ids=["plain", "truncated", "corrupt"],  # the bytes contain a timestamp, and xdist workers need equal ids
)
def test_a_corrupt_gzip_file_raises_a_value_error(tmp_path, data):
    (tmp_path / "a.gz").write_bytes(data)
    with pytest.raises(ValueError, match=r"a\.gz: not a whole gzip file"):
        list(read_lines(tmp_path / "a.gz"))


def test_an_interrupted_atomic_write_keeps_the_old_file(tmp_path):
    result = tmp_path / "result"
    with write_atomically(result) as path:
        path.write_text("whole")
    with pytest.raises(KeyboardInterrupt), write_atomically(result) as path:
        path.write_text("half")
        raise KeyboardInterrupt
    assert result.read_text() == "whole"
    assert list(tmp_path.iterdir()) == [result]


def test_an_existing_directory_is_filled_in_place(tmp_path):
    inode = tmp_path.stat().st_ino
    with write_atomically(tmp_path) as temporary_directory:
        temporary_directory.mkdir()
        (temporary_directory / "file").write_text("whole")
        assert not (tmp_path / "file").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
    assert tmp_path.stat().st_ino == inode
