"""Sweeps: agents by tasks by seeds, on local processes or a Ray cluster."""
