"""Measure what a dictionary adds to a trained model, by adding its entries to the model's phrase table.

python benchmarks/dictionary.py MODEL DATA DICTIONARY DIRECTION [--split dev] [--lines 300] [--phrase_table_only]

The network never trains on a dictionary, so one model serves every row. Unlike `train --dictionary`, this keeps the
feature weights and the OOV model's parameters that were learned without the dictionary.
"""

import argparse
from dataclasses import replace

import sacrebleu

import hf_xlnmt
from hf_xlnmt.comparison.components import create_component_translator
from hf_xlnmt.corpora import Direction, load_split, parse_pairs
from hf_xlnmt.corpora.dictionaries import read_dictionaries
from hf_xlnmt.evaluation import Component
from hf_xlnmt.markdown import format_markdown_table
from hf_xlnmt.modeling.translation.translator import BaseTranslator
from hf_xlnmt.smt.aligned_pairs import SentencePair
from hf_xlnmt.smt.table_merging import add_dictionary_entries, respell_dictionary

HEADINGS = ["dictionary", "BLEU", "chrF", "unknown words"]


def add_dictionary(translator: BaseTranslator, direction: Direction, entries: list[SentencePair]) -> BaseTranslator:
    table = translator.vocabulary.phrase_tables[str(direction)]
    table = add_dictionary_entries(table, entries, translator.vocabulary, set(table.list_source_words()))
    vocabulary = replace(translator.vocabulary, phrase_tables={str(direction): table})
    return BaseTranslator(translator.engine, vocabulary, translator.settings, **translator.options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="trained on DATA without a dictionary")
    parser.add_argument("data")
    parser.add_argument("dictionary")
    parser.add_argument("direction", help="such as fra-bam")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--lines", type=int, default=300, help="the size of an evenly spaced sample")
    parser.add_argument("--phrase_table_only", action="store_true", help="leave out the network; untuned weights")
    arguments = parser.parse_args()

    (direction,) = parse_pairs([arguments.direction])
    pairs = load_split(arguments.data, [arguments.direction], arguments.split)
    step = max(len(pairs) // arguments.lines, 1)
    sources = pairs["source"][::step][: arguments.lines]
    references = pairs["target"][::step][: arguments.lines]

    component = Component.PHRASE_TABLE if arguments.phrase_table_only else Component.FULL
    base_translator = create_component_translator(hf_xlnmt.Translator(arguments.model), component, {direction: None})
    table = base_translator.vocabulary.phrase_tables[str(direction)]
    entries = list(map(SentencePair._make, read_dictionaries([arguments.dictionary], [direction], [], "utf-8")))
    entries_by_system = {
        "none": [],
        "as written": entries,
        "in the corpus's spelling": respell_dictionary(entries, table.list_source_words(), table.target_word_counts),
    }

    rows = []
    for system, system_entries in entries_by_system.items():
        translator = add_dictionary(base_translator, direction, system_entries)
        translations = translator.translate(sources, src_lang=direction.source, tgt_lang=direction.target)
        hypotheses = [translation.text for translation in translations]
        bleu = sacrebleu.corpus_bleu(hypotheses, [references]).score
        chrf = sacrebleu.corpus_chrf(hypotheses, [references]).score
        unknown_count = sum(len(translation.unknown_words) for translation in translations)
        rows.append([system, f"{bleu:.1f}", f"{chrf:.1f}", str(unknown_count)])
    print(format_markdown_table(HEADINGS, rows))


if __name__ == "__main__":
    main()
