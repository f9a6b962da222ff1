"""The jobs, by suite."""

from benchmarks.suites import columns, events, formats, interfaces, shapes

SUITES = {
    "json": events.JOBS,
    "formats": formats.JOBS,
    "columns": columns.JOBS,
    "shapes": shapes.JOBS,
    "interfaces": interfaces.JOBS,
}
JOBS = {job.name: job for jobs in SUITES.values() for job in jobs}
