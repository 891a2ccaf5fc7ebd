"""Records, protocols and the one loop that drives every agent."""
