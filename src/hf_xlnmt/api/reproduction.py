"""`reproduce`: a paper's whole table, in one call that can be resumed."""

from pathlib import Path
from typing import Annotated, Any

from hf_xlnmt.comparison.papers import PaperTable
from hf_xlnmt.comparison.reproduction import RUNS_DIRECTORY, Reproduction
from hf_xlnmt.files import OutputDirectory
from hf_xlnmt.languages import parse_language_and_file
from hf_xlnmt.parameters import ParameterInfo, common, validate_arguments
from hf_xlnmt.training.recipe import validate_settings
from hf_xlnmt.training.run_directory import is_run_directory


@validate_arguments
def reproduce(
    table: Annotated[str, ParameterInfo("The table: `sde`, `thesis`, or a TOML file in their format.")],
    *,
    output_dir: Annotated[Path, ParameterInfo("A new output directory, or that of an earlier call to resume it.")],
    data: common.Data = ["ted"],  # noqa: B006
    tests: Annotated[list[str] | None, ParameterInfo("Run only these tests of the table.")] = None,
    default_network: Annotated[bool, ParameterInfo("Train the default network instead of the paper's.")] = False,
    vectors: Annotated[
        str | None, ParameterInfo("Word vectors to use instead of the table's, in the rows that need them.")
    ] = None,
    text: Annotated[
        list[str] | None, ParameterInfo("LANG=FILE: text in an unseen language, to build its vectors with an encoder.")
    ] = None,
    max_sentences: common.MaxSentences | None = None,
    overwrite: Annotated[bool, ParameterInfo("Replace the table and reports even if edited. Models are kept.")] = False,
    **settings: Any,
) -> str:
    """Train and test every row of a paper's table. Any option of `train` applies to every row.

    Returns:
        The table, as Markdown.
    """
    paper = PaperTable.load(table)
    unknown_tests = set(tests or ()) - paper.tests.keys()
    if unknown_tests:
        raise ValueError(f"The table has no test {min(unknown_tests)}. It has {', '.join(paper.tests)}.")
    is_resumed = any(map(is_run_directory, output_dir.glob(f"{RUNS_DIRECTORY}/*")))
    output_directory = OutputDirectory(output_dir, overwrite=overwrite or is_resumed)
    reproduction = Reproduction(
        paper=paper,
        output_directory=output_directory.path,
        data=data,
        training_settings=validate_settings(settings),
        default_network=default_network,
        vectors=vectors,
        text_files=dict(map(parse_language_and_file, text or ())),
        max_sentences=max_sentences,
        overwrite=overwrite,
    )
    return reproduction.run(tests or list(paper.tests))
