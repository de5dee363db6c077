"""Running simulations in batches: here, in worker processes, or on Dask."""
