"""The Dask engine: each worker keeps a shard of the rows, and the client solves the blocks."""
