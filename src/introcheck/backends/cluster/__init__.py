"""Subjects whose trials are answered by Dask workers. Only the process that asks writes the run folder."""
