"""Data and problems whose truth is known, for the tests and the benchmarks alike."""
