"""The score table, for the terminal, for Markdown and for the HTML report."""

from collections.abc import Sequence

from hf_xlnmt.evaluation import Component, Result, Score, get_tokenizer_remark
from hf_xlnmt.markdown import escape_markdown, format_markdown_table

SIGNIFICANCE_LEVEL = 0.05
COLUMN_SEPARATOR = "   "


def build_score_table(results: Sequence[Result]) -> list[list[str]]:
    """Return a header row, then a row of plain text for each result. A direction's first result is its baseline."""
    baselines = {result.direction: result.score for result in reversed(results)}
    rows = [_format_cells(result, baselines[result.direction]) for result in results]
    if _is_comparison(results):
        hidden_columns = {"component", "split"}  # a system's name includes its component, and all have the same split
    elif any(result.component is not Component.FULL for result in results):
        hidden_columns = {"system"}
    else:
        hidden_columns = {"system", "component"}
    header = [column for column in rows[0] if column not in hidden_columns]
    return [header, *([row[column] for column in header] for row in rows)]


def _format_cells(result: Result, baseline: Score) -> dict[str, str]:
    score = result.score
    uncertainty = result.uncertainty
    bleu_mark = get_significance_mark(score.bleu - baseline.bleu, uncertainty.bleu_p)
    chrf_mark = get_significance_mark(score.chrf - baseline.chrf, uncertainty.chrf_p)
    return {
        "direction": result.direction,
        "system": result.system,
        "component": result.component.label,
        "split": result.split,
        "lines": format_sentence_count(result),
        "BLEU": f"{score.bleu:.2f} ±{uncertainty.bleu_margin:.1f}{bleu_mark}",
        "precisions": "/".join(f"{precision:.1f}" for precision in score.precisions),
        "length": f"{score.length_ratio:.2f}",
        "chrF": f"{score.chrf:.2f} ±{uncertainty.chrf_margin:.1f}{chrf_mark}",
        "chrF++": "" if score.chrf_plus is None else f"{score.chrf_plus:.2f}",
        "wrong language": f"{result.wrong_language:.1%}",
    }


def _is_comparison(results: Sequence[Result]) -> bool:
    return bool(results[0].system)


def format_sentence_count(result: Result) -> str:
    """Return "1,033" if every sentence was scored, and otherwise "50 of 1,033"."""
    if result.total_sentences in (None, result.sentences):
        return f"{result.sentences:,}"
    return f"{result.sentences:,} of {result.total_sentences:,}"


def get_significance_mark(gain: float, p_value: float | None) -> str:
    """Return " ▲" or " ▼" for a significant `gain` over the baseline, and otherwise an empty string.

    Args:
        gain: The system's score minus the baseline's.
        p_value: The p-value of that difference, or None if it was not tested.
    """
    if p_value is None or p_value >= SIGNIFICANCE_LEVEL:
        return ""
    return " ▲" if gain > 0 else " ▼"


def format_notes(results: Sequence[Result]) -> str:
    """Return the notes under the table, one a line: its symbols, any excluded rows and any missing tokenizer."""
    notes = ["± is half of a 95% bootstrap interval."]
    if _is_comparison(results):
        notes.append(
            f"▲ and ▼ mark a score above or below the first system's, at p < {SIGNIFICANCE_LEVEL} by paired bootstrap "
            "resampling."
        )
    if results[0].trained_rows:
        notes.append(f"{results[0].trained_rows:,} rows are not scored, since the model trained on them.")
    target_languages = dict.fromkeys(result.direction.partition("-")[2] for result in results)
    notes += filter(None, map(get_tokenizer_remark, target_languages))
    return "\n".join(notes)


def list_signatures(results: Sequence[Result]) -> list[str]:
    """Return the distinct sacreBLEU signatures of `results`, each after its metric's name."""
    signatures = []
    for result in results:
        signatures += [f"BLEU {result.score.bleu_signature}", f"chrF {result.score.chrf_signature}"]
    return list(dict.fromkeys(signatures))


def format_text_table(results: Sequence[Result]) -> str:
    """Return the score table in aligned columns, followed by its signatures and notes."""
    rows = build_score_table(results)
    column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [COLUMN_SEPARATOR.join(map(str.ljust, row, column_widths)).rstrip() for row in rows]
    return "\n".join([*lines, *list_signatures(results), format_notes(results)])


def format_markdown_scores(results: Sequence[Result]) -> str:
    """Return a comparison's score table as Markdown, followed by its notes and signatures."""
    header, *rows = build_score_table(results)
    escaped_rows = [[direction, escape_markdown(system), *other_cells] for direction, system, *other_cells in rows]
    signatures = [f"`{signature}`" for signature in list_signatures(results)]
    return "\n\n".join([format_markdown_table(header, escaped_rows), format_notes(results), *signatures]) + "\n"
