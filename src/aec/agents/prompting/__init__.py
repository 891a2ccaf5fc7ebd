"""Agents that only prompt, and the templates and history that every prompting agent uses."""
