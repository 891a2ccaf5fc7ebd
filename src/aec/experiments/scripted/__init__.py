"""A test double: a chat server on loopback that answers by rule. It tests the loop, and says nothing of any model."""
