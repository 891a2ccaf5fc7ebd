"""Worlds with named places, and exits between them."""
