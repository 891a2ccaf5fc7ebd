"""Working memory for worlds that are described in prose and played by listed commands."""
