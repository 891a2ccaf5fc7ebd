"""The memory in front of an agent that already exists: its logs, a proxy, and a wrapper for the OpenAI client."""
