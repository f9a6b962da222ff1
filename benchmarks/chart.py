"""Draws results as an SVG chart: a panel a job, a bar an engine."""

import math
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

LABELS = {
    "jaqldask": "jaqldask",
    "duckdb": "DuckDB",
    "polars": "Polars",
    "pyspark": "PySpark",
    "dask.bag": "dask.bag",
}
PANELS_ACROSS = 3
OURS, THEIRS = "#d9541e", "#9aa5b1"


def _panel(axes, result):
    names = [name for name in LABELS if name in result["engines"]]
    seconds = [result["engines"][name]["seconds"] for name in names]
    colours = [OURS if name == "jaqldask" else THEIRS for name in names]
    bars = axes.barh([LABELS[name] for name in names], seconds, color=colours)
    axes.bar_label(bars, fmt="%.2f s", padding=3)
    axes.set_title(f"{result['job']}, {result['bytes'] / 1e6:.0f} MB", loc="left", weight="bold")
    axes.set(xticks=[], xlim=(0, max(seconds) * 1.3), ylim=(len(LABELS) - 0.5, -0.5))
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(run: dict, jobs: list[str], path: Path):
    """Draws those of the jobs that every engine of the run finished."""
    wanted = LABELS.keys() & run["versions"].keys()
    results = [
        result
        for suite in run["suites"].values()
        for result in suite
        if result["job"] in jobs and wanted <= result["engines"].keys()
    ]
    rows = math.ceil(len(results) / PANELS_ACROSS)
    with rc_context({"font.size": 9, "axes.titlesize": 9, "svg.hashsalt": "jaqldask"}):
        figure = Figure(figsize=(9, 0.4 + 1.45 * rows), layout="constrained")
        figure.suptitle(f"Seconds for each job; shorter is faster. {run['machine']}", size=9)
        for number, result in enumerate(results, 1):
            _panel(figure.add_subplot(rows, PANELS_ACROSS, number), result)
        figure.savefig(path, metadata={"Date": None})
