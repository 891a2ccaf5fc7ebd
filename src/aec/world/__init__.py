"""The World-Graph: what an agent knows of its surroundings within one episode."""
