"""Follows demonstrated procedures by analogy, where a world lists every verb with every thing.

Such lists are too long to describe option by option. Each demonstration with a like mission is put into the present
mission's words and says what it would do next, and they vote.
"""
