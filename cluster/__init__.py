"""A profile goes in, a Dask client comes out."""
