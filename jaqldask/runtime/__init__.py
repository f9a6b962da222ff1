"""Stages to Dask graphs: exchange, spill and schedulers."""
