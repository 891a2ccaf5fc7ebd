"""`aec-plus` in a world of offsets.

Between episodes it keeps `Knowledge`: counted outcomes of what it has tried. Within one, the `Tracker` keeps the map,
`Progress` the mission, and the `Planner` and `Explorer` turn remembered outcomes into routes.
"""
