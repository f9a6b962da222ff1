"""Prints results as Markdown tables."""

from statistics import geometric_mean

FLOORS = ["read", "decode"]


def speedups(result: dict) -> dict[str, float]:
    """For each peer that ran the job, its time over jaqldask's: above 1, jaqldask is faster."""
    seconds = {name: figures["seconds"] for name, figures in result["engines"].items()}
    ours = seconds.pop("jaqldask", None)
    return {name: time / ours for name, time in seconds.items() if ours and name not in FLOORS}


def _cell(result, engine):
    if engine in result["problems"]:
        return "failed"
    if engine not in result["engines"]:
        return ""
    ratio = speedups(result).get(engine)
    seconds = result["engines"][engine]["seconds"]
    return f"{seconds:.{2 if seconds >= 0.1 else 3}f}" + (f" ({ratio:.2f}x)" if ratio else "")


def _peak(result, engine):
    figures = result["engines"].get(engine)
    return f"{figures['peak_bytes'] / 1e6:.0f}" if figures else ""


def _mean(results, engine):
    ratios = [speedups(result)[engine] for result in results if engine in speedups(result)]
    return f"{geometric_mean(ratios):.2f}x" if ratios else ""


def _table(rows):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def _label(result):
    return result["job"] + (f", against {result['against']}" if result["against"] else "")


def progress(result: dict) -> str:
    cells = ", ".join(f"{name} {_cell(result, name)}" for name in result["engines"])
    problems = "".join(f"\n  {name}: {cause}" for name, cause in result["problems"].items())
    return f"{result['job']}: {cells}{problems}"


def tables(run: dict) -> str:
    sections = [
        f"{run['machine']}. Seconds; in brackets, how many times as fast jaqldask is. "
        "`read` and `decode` are the floors."
    ]
    for suite, results in run["suites"].items():
        engines = [name for name in run["versions"] if any(_cell(job, name) for job in results)]
        peers = [name for name in engines if name not in FLOORS]
        times = [[suite, "MB", *engines]]
        peaks = [["peak MB of the largest process", *peers]]
        for result in results:
            size = f"{result['bytes'] / 1e6:.0f}"
            times.append([_label(result), size, *(_cell(result, name) for name in engines)])
            peaks.append([result["job"], *(_peak(result, name) for name in peers)])
        # Each baseline is another thing, so their ratios have no mean.
        means = [_mean(results, name) if name != "baseline" else "" for name in engines]
        if any(means):
            times.append(["geometric mean", "", *means])
        sections += [_table(times), _table(peaks)]
    return "\n\n".join(sections)
