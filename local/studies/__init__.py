"""What the papers' experiments and the benchmarks in local/ share."""
