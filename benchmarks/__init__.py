"""Speed and memory, measured beside the peers. Run a module with `python -m benchmarks.NAME`."""
