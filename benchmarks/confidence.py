"""The correlation of a model's confidence with sentence chrF, and its confidence on text in another language.

python benchmarks/confidence.py MODEL DATA SRC-TGT FOREIGN_TEXT
"""

import sys
from pathlib import Path

import numpy as np
from sacrebleu import sentence_chrf

from hf_xlnmt import Translator
from hf_xlnmt.corpora import load_split

FOREIGN_LINE_COUNT = 100


def main(model: str, data: str, direction: str, foreign_path: str) -> None:
    src_lang, tgt_lang = direction.split("-")
    pairs = load_split(data, [direction], "test")
    translator = Translator(model, src_lang=src_lang, tgt_lang=tgt_lang)
    translations = translator.translate(pairs["source"][:])
    confidences = [translation.confidence for translation in translations]
    chrf_scores = [
        sentence_chrf(translation.text, [reference]).score
        for translation, reference in zip(translations, pairs["target"][:], strict=True)
    ]
    foreign_lines = Path(foreign_path).read_text("utf-8").splitlines()[:FOREIGN_LINE_COUNT]
    foreign_confidences = [translation.confidence for translation in translator.translate(foreign_lines)]
    correlation = np.corrcoef(confidences, chrf_scores)[0, 1]
    detected_fraction = np.less(foreign_confidences, np.percentile(confidences, 5)).mean()
    print(
        f"{direction}: correlation {correlation:.2f}; mean confidence {np.mean(confidences):.2f} for a mean "
        f"chrF of {np.mean(chrf_scores):.0f}; {detected_fraction:.0%} of foreign lines are below 95% of the real ones"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
