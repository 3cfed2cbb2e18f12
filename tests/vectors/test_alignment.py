import numpy as np
import pytest

from hf_xlnmt.vectors import (
    Precision,
    WordVectors,
    align_to_space,
    compute_precision_at_1,
    find_identical_words,
    read_dictionary,
)

PAIRS = [(f"s{row}", f"t{row}") for row in range(400)]
TRAIN_PAIRS = PAIRS[:300]
TEST_PAIRS = PAIRS[300:]


def create_mapped_vectors(mapping):
    table = np.random.default_rng(0).normal(size=(len(PAIRS), len(mapping)))
    source, target = zip(*PAIRS, strict=True)
    return WordVectors(list(source), table.astype("f4")), WordVectors(list(target), (table @ mapping).astype("f4"))


@pytest.mark.parametrize("method", ["procrustes", "rcsls"])
def test_align_recovers_a_rotation_into_a_higher_dimension(method):
    source, target = create_mapped_vectors(np.linalg.qr(np.random.default_rng(1).normal(size=(30, 20))).Q.T)
    aligned = align_to_space(source, target, TRAIN_PAIRS, method)
    assert compute_precision_at_1(aligned, target, TEST_PAIRS).overall == Precision(100, 100)
    assert np.linalg.norm(aligned.table, axis=1) == pytest.approx(1)


def test_rcsls_outperforms_procrustes_on_a_non_orthogonal_map():
    source, target = create_mapped_vectors(np.diag(0.8 ** np.arange(20)))
    correct_counts = {}
    for method in ("procrustes", "rcsls"):
        aligned = align_to_space(source, target, TRAIN_PAIRS, method)
        correct_counts[method] = compute_precision_at_1(aligned, target, TEST_PAIRS).overall.correct
    assert correct_counts["rcsls"] > correct_counts["procrustes"]


def test_align_rejects_a_reversed_dictionary():
    with pytest.raises(ValueError, match="Only 0 word pairs"):
        align_to_space(*create_mapped_vectors(np.eye(5)), [pair[::-1] for pair in PAIRS])


def test_precision_accepts_any_translation_and_reports_non_identical_words_separately():
    source = WordVectors(["taxi", "Hund", "katt"], np.eye(3, dtype="f4"))
    target = WordVectors(["Taxi", "hound", "dog", "cat"], np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [-1, 0, 0]], "f4"))
    pairs = [("taxi", "taxi"), ("hund", "dog"), ("hund", "hound"), ("katt", "cat"), ("okänd", "dog")]
    assert compute_precision_at_1(source, target, pairs) == (Precision(2, 3), Precision(1, 2))
    assert compute_precision_at_1(source, target, []).overall == Precision(0, 0)
    assert find_identical_words(source, target) == [("taxi", "taxi")]


def test_read_dictionary_splits_on_tabs_or_spaces(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("hund  dog\n\npa\u030a\ton top\t0.9\n", encoding="utf-8")
    assert read_dictionary(path) == [("hund", "dog"), ("på", "on top")]
    path.write_text("hund dog\nkatt\n")
    with pytest.raises(ValueError, match=r"words\.txt, line 2"):
        read_dictionary(path)
