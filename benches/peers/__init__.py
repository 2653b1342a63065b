"""The peers' side of the benchmark, and its driver."""
