"""Computing stages: jobs in blocks, sent to Dask workers and committed to the store."""
