"""Names that the search omits or misspells are restored."""

import json

from hf_xlnmt.modeling.text.orthography import Orthography
from hf_xlnmt.modeling.translation.name_restoration import NameRestorer


def test_an_omitted_name_is_restored(translate_text):
    for text, names in (
        ("Min far fra NATO er optaget i dag.", ["NATO"]),
        ("Mikkel bor i Puerto Xiomara Alta.", ["Mikkel", "Puerto Xiomara Alta"]),
        ("Museet i Zorkby åbner klokken 8:10 i Qaanaaq.", ["Zorkby", "Qaanaaq"]),
    ):
        assert all(translate_text(text).count(name) == 1 for name in names), translate_text(text)


def test_a_translated_name_is_not_missing():
    restorer = NameRestorer({}, {"Pakistan", "Nigeria"}, Orthography(), Orthography())
    output = Orthography().tokenize("From Pakistan with Nigeria.")
    assert restorer.find_missing_names(["Desde", "Paquistán", "con", "Nixon", "."], output) == [3]


def test_capitalized_nouns_are_not_names(sde_directory):
    names = json.loads((sde_directory / "vocabulary.json").read_bytes())["names"]
    assert names["dan-eng"]["Mikkel"] and not names["dan-eng"].get("Museet")
    assert not names.get("deu-eng", {}).get("Vater")
