"""Line charts, bar charts, heat maps and word maps, rendered as SVG and PNG."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "hf-xlnmt",
}
IMAGE_FORMATS = ("svg", "png")
MAX_WORD_LABEL_LENGTH = 24
LEGEND_WIDTH = 64  # in characters
MAX_LEGEND_COLUMNS = 3
LEGEND_LINE_HEIGHT = 0.19  # in inches


@dataclass
class Chart:
    """A figure of the report.

    Attributes:
        section: The heading under which the report shows it.
        caption: Also its alternative text.
        images: The rendered file for each of `IMAGE_FORMATS`. A `draw_` function fills this in.
    """

    section: str
    caption: str
    images: dict[str, bytes] = field(default_factory=dict)


def draw_line_chart(chart: Chart, series: Mapping[str, Mapping[Any, float]], x_label: str, y_label: str) -> Chart:
    """Render a line chart into `chart`, and return it.

    Args:
        chart: The chart to render into.
        series: Each line's y values by x, under its name in the legend.
        x_label: The label of the x axis.
        y_label: The label of the y axis.
    """
    with _render_figure(chart) as figure:
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        for points in series.values():
            axes.plot(list(points), list(points.values()), marker="o", markersize=3)
        axes.grid(axis="y", alpha=0.3)
        _add_legend(figure, list(axes.lines), list(series))
    return chart


def draw_bar_chart(
    chart: Chart, groups: Sequence[str], series: Mapping[str, Sequence[float]], x_label: str, y_label: str
) -> Chart:
    """Render a grouped bar chart into `chart`, and return it.

    Args:
        chart: The chart to render into.
        groups: The label of each group of bars.
        series: Each series' value for each of `groups`, under its name in the legend.
        x_label: The label of the x axis.
        y_label: The label of the y axis.
    """
    group_width = 0.8
    bar_width = group_width / len(series)
    first_bar_centers = np.arange(len(groups)) - group_width / 2 + bar_width / 2
    with _render_figure(chart) as figure:
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        for index, values in enumerate(series.values()):
            axes.bar(first_bar_centers + index * bar_width, values, bar_width)
        axes.set_xticks(range(len(groups)), groups)
        axes.axhline(0, color="black", linewidth=0.6)
        _add_legend(figure, axes.containers, list(series))
    return chart


def draw_heat_map(chart: Chart, values: np.ndarray, row_labels: Sequence[str], column_labels: Sequence[str]) -> Chart:
    """Render a heat map into `chart`, and return it.

    Args:
        chart: The chart to render into.
        values: `[rows, columns]`, from 0 (light) to 1 (dark).
        row_labels: A label for each row. Long labels are truncated.
        column_labels: A label for each column. Long labels are truncated.
    """
    width = max(4.5, 1.5 + 0.24 * len(column_labels))
    height = max(3, 1.3 + 0.22 * len(row_labels))
    with _render_figure(chart, width, height) as figure:
        axes = figure.add_subplot()
        axes.imshow(values, cmap="Blues", vmin=0, vmax=1)
        x_labels = list(map(_truncate_word, column_labels))
        axes.set_xticks(range(len(x_labels)), x_labels, rotation=50, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(row_labels)), list(map(_truncate_word, row_labels)))
    return chart


def draw_word_map(
    chart: Chart, points: np.ndarray, word_pairs: Sequence[tuple[str, str]], languages: Sequence[str]
) -> Chart:
    """Render pairs of words as labelled points joined by a line into `chart`, and return it.

    Args:
        points: [2 languages, pairs, 2 coordinates].
        word_pairs: Each pair's word in each language.
        languages: The two names for the legend.
    """
    label_offsets = [(3, 3), (3, -9)]  # in points: above for the first language, below for the second
    with _render_figure(chart, height=4.4) as figure:
        axes = figure.add_subplot(xticks=[], yticks=[])
        axes.plot(points[..., 0], points[..., 1], color="0.8", zorder=0)
        for language_index, language_points in enumerate(points):
            color = f"C{language_index}"
            axes.scatter(language_points[:, 0], language_points[:, 1], s=14, color=color)
            for word_pair, point in zip(word_pairs, language_points, strict=True):
                label = _truncate_word(word_pair[language_index])
                axes.annotate(label, point, label_offsets[language_index], textcoords="offset points", color=color)
        axes.margins(0.12)
        _add_legend(figure, list(axes.collections), languages)
    return chart


@contextmanager
def _render_figure(chart: Chart, width: float = 5.6, height: float = 3.4) -> Iterator[Figure]:
    """Yield an empty figure, with its size in inches, and store its images in `chart` when the block ends."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the glyph is drawn as a box
        figure = Figure((width, height), layout="constrained")
        yield figure
        for image_format in IMAGE_FORMATS:
            buffer = BytesIO()
            figure.savefig(buffer, format=image_format, dpi=150)
            chart.images[image_format] = buffer.getvalue()


def _add_legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Add a legend, and make the figure taller by its height. Names are wrapped, since any part may distinguish two."""
    labels = [textwrap.fill(name, LEGEND_WIDTH) for name in names]
    longest_name_length = max(map(len, names))
    column_count = int(np.clip(LEGEND_WIDTH // longest_name_length, 1, MAX_LEGEND_COLUMNS))
    line_count = math.ceil(sum(label.count("\n") + 1 for label in labels) / column_count)
    figure.set_figheight(figure.get_figheight() + line_count * LEGEND_LINE_HEIGHT)
    figure.legend(handles, labels, loc="outside lower center", ncols=column_count)


def _truncate_word(word: str) -> str:
    return word if len(word) <= MAX_WORD_LABEL_LENGTH else f"{word[: MAX_WORD_LABEL_LENGTH - 1]}…"
