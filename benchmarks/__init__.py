"""Times the same jobs on jaqldask and its peers. See `python -m benchmarks --help`."""
