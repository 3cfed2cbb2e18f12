import numpy as np
import pytest

from hf_xlnmt.vectors import VectorSpace, WordVectors, check_same_space, load_vectors, save_vectors, write_vec

BOTH_LANGUAGES = {"swe": [], "eng": []}


def create_vectors(seed=0, words=60, dim=20, noise=0.0):
    table = np.random.default_rng(seed).normal(size=(words, dim))
    table += noise * np.random.default_rng(99).normal(size=table.shape)
    return WordVectors([f"w{number}" for number in range(words)], table.astype(np.float32))


@pytest.mark.parametrize(
    ("swedish_file", "english_file", "name"),
    [
        ("wiki.multi.sv.vec", "wiki.multi.en.vec", "muse"),
        ("wiki.sv.align.vec.gz", "wiki.en.align.vec", "fasttext"),
        ("swe_Latn.vec", "EN.vec.gz", "unnamed"),
    ],
)
def test_files_are_found_by_language_code(tmp_path, swedish_file, english_file, name):
    write_vec(tmp_path / swedish_file, create_vectors(words=50))
    write_vec(tmp_path / english_file, create_vectors(noise=1))
    space, loaded_vectors = load_vectors(str(tmp_path), BOTH_LANGUAGES, limit=55)
    assert space == VectorSpace(name, 20)
    assert {language: len(table.words) for language, table in loaded_vectors.items()} == {"swe": 50, "eng": 55}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"sv.vec": create_vectors()}, "no vectors for eng"),
        (
            {"sv.vec": create_vectors(), "swe.vec": create_vectors(), "en.vec": create_vectors()},
            "several files for swe",
        ),
        ({"sv.vec": create_vectors(), "en.vec": create_vectors(dim=8)}, "width 8, not 20"),
        ({"wiki.multi.sv.vec": create_vectors(), "wiki.en.align.vec": create_vectors()}, "space fasttext, not muse"),
        (
            {"wiki.multi.sv.vec": create_vectors(), "en.vec": create_vectors(seed=1)},
            r"en\.vec is in another vector space",
        ),
    ],
)
def test_missing_ambiguous_or_incompatible_files_are_rejected(tmp_path, files, message):
    for name, table in files.items():
        write_vec(tmp_path / name, table)
    with pytest.raises(ValueError, match=message):
        load_vectors(str(tmp_path), BOTH_LANGUAGES)


def test_single_file_loads_for_one_language_in_a_matching_space(tmp_path):
    path = tmp_path / "wiki.multi.sv.vec"
    write_vec(path, create_vectors())
    assert load_vectors(str(path), {"swe": []}, space=VectorSpace("muse", 20))[1]["swe"].words == create_vectors().words
    with pytest.raises(ValueError, match="space muse, not fasttext"):
        load_vectors(str(path), {"swe": []}, space=VectorSpace("fasttext", 20))
    with pytest.raises(ValueError, match="one file"):
        load_vectors(str(path), BOTH_LANGUAGES)


def test_saved_directory_records_its_space_and_rejects_another(tmp_path):
    space = VectorSpace("mine", 20, "an/encoder", "abc", np.eye(30, 20, dtype=np.float32))
    directory = tmp_path / "out"
    save_vectors(directory, space, {"swe": create_vectors()})
    save_vectors(directory, space, {"eng": create_vectors()})
    loaded_space, _ = load_vectors(str(directory), BOTH_LANGUAGES)
    assert loaded_space == space
    assert np.array_equal(loaded_space.projection, space.projection)
    with pytest.raises(ValueError, match="in another vector space"):
        save_vectors(directory, VectorSpace("other", 20), {"dan": create_vectors()})
    with pytest.raises(FileExistsError, match="already exists"):
        save_vectors(tmp_path, space, {"dan": create_vectors()})


@pytest.mark.parametrize("text", ["{", "[]", "7", '{"name": "x"}', '{"name": "x", "dim": 2, "encoder": "e"}'])
def test_invalid_space_file_is_rejected(tmp_path, text):
    (tmp_path / "vector_space.json").write_text(text)
    with pytest.raises(ValueError, match="damaged"):
        VectorSpace.load(tmp_path)


@pytest.mark.parametrize("seed", range(1, 6))
def test_space_mismatch_is_detected_only_with_enough_shared_words(seed):
    check_same_space(create_vectors(seed, words=10), [create_vectors()])
    check_same_space(create_vectors(seed, noise=2), [create_vectors(), create_vectors(seed)])
    with pytest.raises(ValueError, match="no closer than chance"):
        check_same_space(create_vectors(seed), [create_vectors()])
