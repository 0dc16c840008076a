"""Synthetic data, for the demo, for tests, and for experiments that need a known truth."""
