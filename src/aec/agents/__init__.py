"""The agents that learn without gradients, and their controls."""
