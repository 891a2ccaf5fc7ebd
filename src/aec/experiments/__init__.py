"""Sweeps, benchmarks and the experiments behind the documented figures."""
