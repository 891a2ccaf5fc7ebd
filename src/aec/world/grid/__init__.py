"""The World-Graph of a world whose text places things by offsets.

This is the prior of space: things sit on a grid, the agent moves through it rigidly, walls are straight, and a thing
can be carried. What actions do and which things block the way are learned elsewhere, and handed in.
"""
