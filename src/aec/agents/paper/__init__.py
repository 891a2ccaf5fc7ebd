"""The paper's agent: one loop and one memory rule, with prompted roles (`aec`) or computed ones (`aec-small`)."""
