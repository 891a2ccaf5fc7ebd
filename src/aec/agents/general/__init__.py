"""The general learner: exact values where states recur, relations where they do not, and imitation of teachers.

A `Learner` keeps one `Task` for each family of actions. A `Session` plays one episode of it, in any world.
"""
