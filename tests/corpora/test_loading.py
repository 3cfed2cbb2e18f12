import pytest

from hf_xlnmt.corpora import SAMPLE, Direction, load_corpus, load_split, parse_pairs


def create_lines(language, count=50):
    return [f"{language} {number}" for number in range(count)]


def get_pairs(split, direction=None):
    rows = [row for row in split.to_list() if direction in (None, f"{row['src_lang']}-{row['tgt_lang']}")]
    return [(row["source"], row["target"]) for row in rows]


@pytest.fixture
def data_directory(tmp_path, write_file):
    for pair, splits in {"glg-eng": ["train", "dev", "test"], "por-eng": ["train"], "swe-deu": ["test"]}.items():
        for split in splits:
            for language in pair.split("-"):
                write_file(f"{pair}/{split}.{language}", create_lines(f"{split} {language}"))
    write_file("README.md", "Notes")
    return str(tmp_path)


def test_parsed_pairs_are_ordered_and_deduplicated():
    assert list(map(str, parse_pairs(["de-EN", "all:en,deu,de"]))) == ["deu-eng", "eng-deu"]


@pytest.mark.parametrize("pair", ["glg", "gl-glg", "all:en", "gl-xx", "pt-br-en"])
def test_invalid_pair_is_rejected(pair):
    with pytest.raises(ValueError, match=r"--pairs|Unknown language"):
        parse_pairs([pair])


def test_pair_directory_loads_in_reverse_and_later_directions_get_no_dev_split(data_directory):
    corpus = load_corpus(data_directory, ["en-gl", "pt-en"])
    assert corpus.train[0] == {"source": "train eng 0", "target": "train glg 0", "src_lang": "eng", "tgt_lang": "glg"}
    assert list(corpus.train["src_lang"]) == ["eng"] * 50 + ["por"] * 50
    assert list(corpus.dev["src_lang"]) == list(corpus.test["src_lang"]) == ["eng"] * 50


def test_direction_is_inferred_from_the_directory_name(data_directory):
    assert load_corpus(f"{data_directory}/glg-eng").directions == [Direction("glg", "eng")]


@pytest.mark.parametrize("pairs", [[], ["gl-en", "sv-de"], ["all:fr,it"], ["all:gl,en,pt", "gl-pt"]])
def test_missing_direction_error_lists_the_available_directions(data_directory, pairs):
    with pytest.raises(ValueError, match=r"--pairs.*por-eng \(train\); swe-deu \(test\)"):
        load_corpus(data_directory, pairs)


def test_all_skips_and_reports_missing_pairs(data_directory):
    corpus = load_corpus(data_directory, ["all:gl,en,pt"])
    assert len(corpus.directions) == 4
    assert corpus.report[0] == "Skipped, for lack of training text: glg-por, por-glg."


def test_a_split_loads_without_training_text(data_directory):
    assert len(load_split(data_directory, ["de-sv"], "test")) == 50
    with pytest.raises(ValueError, match="No test text for por-eng"):
        load_split(data_directory, ["pt-en"], "test")


@pytest.mark.parametrize("pattern", ["train.{}", "{}.train", "corpus.gl-en.{}.gz", "{}.txt", "train/text_{}.txt"])
def test_aligned_files_load_from_a_directory_or_a_list_of_paths(tmp_path, write_file, pattern):
    files = [
        write_file(pattern.format("gl"), "\ufeffun\u2028\r\x85\fdous\r\n\r\ntres"),
        write_file(pattern.format("en"), [1, 2, 3]),
    ]
    expected = [("un\u2028\r\x85\fdous", "1"), ("", "2"), ("tres", "3")]
    assert get_pairs(load_split(str(tmp_path), ["gl-en"], "train")) == expected
    assert get_pairs(load_split(files, [], "test")) == expected


def test_line_count_mismatch_error_names_both_files_and_counts(data_directory, write_file):
    write_file("glg-eng/train.eng", create_lines("eng", 49))
    with pytest.raises(ValueError, match=r"train\.glg has 50 lines but .*train\.eng has 49"):
        load_corpus(data_directory, ["gl-en"])


def test_trailing_blank_lines_are_ignored(data_directory, write_file):
    write_file("glg-eng/train.eng", [*create_lines("eng"), "", "  "])
    assert len(load_corpus(data_directory, ["gl-en"]).train) == 50


def test_missing_file_error_names_the_path(data_directory, write_file):
    with pytest.raises(FileNotFoundError, match="absent: no such file"):
        load_corpus(f"{data_directory}/absent")
    write_file("por-eng/dev.por", ["Olá"])
    with pytest.raises(ValueError, match=r"dev\.por: the other language's file is missing"):
        load_corpus(data_directory, ["pt-en"])


def test_only_the_training_split_is_filtered(tmp_path, write_file):
    write_file("train.gl", ["a", "a ", " ", "same", "w w w w", "d", "t", "t"])
    write_file("train.en", ["A", "A", "blank", "same", "long", "D", "T", "other"])
    write_file("dev.gl", ["d", "d", "", " w w w w"])
    write_file("dev.en", ["D", "D", "", " w w w w"])
    write_file("test.tsv", ["en\tgl", "T\tt"])
    corpus = load_corpus(str(tmp_path), ["gl-en"], max_words=3)
    assert get_pairs(corpus.train) == [("a", "A"), ("t", "other")]
    assert get_pairs(corpus.dev) == [("d", "D"), ("d", "D"), ("", ""), (" w w w w", " w w w w")]
    assert corpus.report == [
        "glg-eng: 2 train, 4 dev, 1 test pairs; dropped from train: 1 repeated, 1 blank, 1 identical on both sides, "
        "1 over 3 words, 1 also in dev, 1 also in test.",
        "  1 test sources are also in train, with another translation.",
    ]


def test_empty_training_split_error_lists_the_drop_reasons(write_file):
    with pytest.raises(ValueError, match=r"no training pair is left \(1 identical"):
        load_corpus(write_file("a.csv", "gl,en\na,a\n"))


def test_sampled_dev_split_is_seeded_reported_and_shared_by_all_directions(tmp_path, write_file):
    path = write_file(
        "a.csv",
        ["gl,en,pt", *map(",".join, zip(create_lines("gl"), create_lines("en"), create_lines("pt"), strict=True))],
    )
    corpus = load_corpus(path, ["all:gl,en,pt"], seed=1)
    dev, train = ({text.split()[1] for text in split["source"]} for split in (corpus.dev, corpus.train))
    assert (len(dev), len(corpus.dev), len(train), dev & train) == (5, 30, 45, set())
    assert "5 training pairs became one (seed 1)" in corpus.report[0]
    assert get_pairs(load_split(str(tmp_path), ["en-gl"], "dev", seed=1)) == get_pairs(corpus.dev, "eng-glg")
    assert get_pairs(load_corpus(path, ["en-gl"], seed=2).dev) != get_pairs(corpus.dev, "eng-glg")
    assert len(load_split(path, ["gl-en"], "dev")) == 50


def test_sampling_a_dev_split_preserves_existing_dev_splits(data_directory):
    corpus = load_corpus(data_directory, ["pt-en", "gl-en"])
    assert list(corpus.dev["src_lang"]) == ["por"] * 5 + ["glg"] * 50


def test_sample_has_every_direction_and_no_overlap_between_splits():
    corpus = load_corpus(SAMPLE, ["all:eng,deu,dan,nob,swe"])
    assert (len(corpus.directions), len(corpus.dev), len(corpus.test)) == (20, 2000, 2000)
    assert corpus.report[0] == "eng-deu: 3,000 train, 100 dev, 100 test pairs."
    assert not any("also in" in line for line in corpus.report)
