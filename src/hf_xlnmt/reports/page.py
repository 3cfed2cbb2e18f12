"""The report: one self-contained HTML file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sacrebleu import sentence_chrf

from hf_xlnmt.evaluation import Result
from hf_xlnmt.reports.charts import Chart
from hf_xlnmt.reports.differences import find_differences
from hf_xlnmt.reports.scores import (
    build_score_table,
    format_markdown_scores,
    format_notes,
    format_sentence_count,
    list_signatures,
)

REPORT_FILE = "report.html"
TABLE_FILE = "table.md"
FIGURES_DIRECTORY = "figures"


@dataclass(frozen=True)
class ReportSentence:
    """One scored pair.

    Attributes:
        line_number: In the file that the pair was read from, counted from 1.
        translations: By system name, the baseline's first.
    """

    line_number: int
    direction: str
    source: str
    reference: str
    translations: Mapping[str, str]


@dataclass(frozen=True)
class _EmbeddedFigure:
    file_stem: str
    caption: str
    base64_images: Mapping[str, str]  # by image format


def write_report(
    output_directory: Path,
    results: Sequence[Result],
    charts: Sequence[Chart],
    sentences: Sequence[ReportSentence],
    settings_table: Sequence[Sequence[str]],
) -> None:
    """Write the HTML report, the score table as Markdown, and each chart as PNG and SVG.

    Args:
        output_directory: An empty directory.
        results: Each system's result for each direction, followed by the pooled ones if there are several directions.
        charts: Rendered charts, in the order of the report.
        sentences: Every scored pair.
        settings_table: The settings that differ between the models, header row first. If empty, the section is omitted.
    """
    pooled_results = list({result.system: result for result in results}.values())  # each system's last
    system_ranking = sorted(range(len(pooled_results)), key=lambda index: -pooled_results[index].score.chrf)
    header, *rows = build_score_table(results)
    loader = FileSystemLoader(Path(__file__).parent)
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined).get_template("report.html.jinja")
    html = template.render(
        title=f"{results[0].data}, {results[0].split}",
        header=header,
        rows=rows,
        notes=format_notes(results),
        signatures=list_signatures(results),
        settings_table=settings_table,
        sections=_write_figures(output_directory / FIGURES_DIRECTORY, charts),
        sentences=sentences,
        sentence_count=format_sentence_count(pooled_results[0]),
        system_names=[result.system for result in pooled_results],
        system_ranking=system_ranking,
        find_differences=find_differences,
        compute_chrf=lambda translation, reference: sentence_chrf(translation, [reference]).score,
    )
    (output_directory / REPORT_FILE).write_text(html, "utf-8")
    (output_directory / TABLE_FILE).write_text(format_markdown_scores(results), "utf-8")


def _write_figures(directory: Path, charts: Sequence[Chart]) -> dict[str, list[_EmbeddedFigure]]:
    """Write each chart's images into `directory`, and return the figures of each section."""
    directory.mkdir()
    sections: dict[str, list[_EmbeddedFigure]] = {}
    for chart in charts:
        figures = sections.setdefault(chart.section, [])
        file_stem = f"{chart.section.lower().replace(' ', '-')}-{len(figures) + 1}"
        base64_images = {}
        for image_format, image in chart.images.items():
            (directory / f"{file_stem}.{image_format}").write_bytes(image)
            base64_images[image_format] = b64encode(image).decode()
        figures.append(_EmbeddedFigure(file_stem, chart.caption, base64_images))
    return sections
