"""`aec-plus` in a world of offsets.

`Knowledge` is the counted outcomes of what has been tried. A `GridEpisode` keeps the map and the mission's progress,
the `GridWorld` plans on them to offer options, and `Grids` fills the roles of the shared step.
"""
