"""Type hints of the parameters that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from hf_xlnmt.parameters.spec import ParameterInfo

Model = Annotated[str, ParameterInfo("A model directory, or a model id on the Hub.")]
Device = Annotated[str, ParameterInfo("A device such as cuda:1 or mps. Default: cpu, or a GPU for a contextual model.")]
OutputDir = Annotated[Path, ParameterInfo("A new or empty output directory.")]
IncludeMemory = Annotated[
    bool, ParameterInfo("Include the private memory: better translations, but anyone can read the training pairs.")
]
Overwrite = Annotated[bool, ParameterInfo("Replace existing output files. Inputs and other files are kept.")]

# From Python, an item of `data` may also be a `Dataset` or a `DatasetDict`.
Data = Annotated[list[Any], ParameterInfo("The parallel corpus: files, directories, `ted`, or a Hub dataset id.")]
Pairs = Annotated[list[str], ParameterInfo("Translation directions, such as glg-eng or all:en,de,fr.")]
Columns = Annotated[list[str], ParameterInfo("HEADING=LANG: the language of a column whose heading is not recognized.")]
Encoding = Annotated[str, ParameterInfo("The character encoding of the input files.")]
Split = Annotated[Literal["train", "dev", "test"], ParameterInfo("The split of the corpus to score.")]
MaxSentences = Annotated[int, ParameterInfo("Score only this many evenly spaced sentences per direction.", minimum=1)]

Glossary = Annotated[
    list[str],
    ParameterInfo("A table of terms and their required translations. Can be repeated.", one_item_per_flag=True),
]
Memory = Annotated[
    list[str],
    ParameterInfo(
        "A translation memory: a table of sentences and their approved translations. Can be repeated.",
        one_item_per_flag=True,
    ),
]
NumBeams = Annotated[
    int, ParameterInfo("The beam size; 1 is greedy search. Default: the model's, normally 5.", minimum=1, maximum=100)
]
LengthPenalty = Annotated[float, ParameterInfo("The length penalty. A higher value favours longer translations.")]
SplitSentences = Annotated[bool, ParameterInfo("Split each line into sentences and translate them separately.")]
Spacing = Annotated[
    Literal["auto", "natural", "tokenized"],
    ParameterInfo("Output spacing of a model trained on tokenized text. Default: the spacing of each input line."),
]

Measure = Annotated[Literal["csls", "euclidean"], ParameterInfo("The measure of the nearest-neighbour search.")]
Threshold = Annotated[
    float, ParameterInfo("Replace a word only below this Euclidean distance. 0 sets no limit.", minimum=0)
]
Limit = Annotated[int, ParameterInfo("Use this many of each language's most frequent words.", minimum=1)]
