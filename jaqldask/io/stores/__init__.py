"""Where files live: the local disk, pipes, HTTP, and every fsspec file system."""
