"""What the viewer is given."""

import gymnasium
import pytest

import aec
from aec.experiments.trace import Tracer

WALK = [
    ("You are in the hall. You see a rug. To the east you see the kitchen.", "go east"),
    ("You are in the kitchen. You see a stove. To the north you see the pantry.", "go north"),
    ("You are in the pantry. You see a jar. You see a shelf. To the south you see the kitchen.", "take jar"),
    (
        "You take the jar.\n\nYou are in the pantry. You see a shelf. To the south you see the kitchen.",
        "put jar in shelf",
    ),
]


class Walk(gymnasium.Env):
    """One command is listed at a time, and the episode ends after `length` of them."""

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return self.shown()

    def step(self, action):
        self.at += 1
        observation, info = self.shown()
        return observation, float(self.at == self.length), self.at == self.length, False, info

    def shown(self):
        text, action = WALK[self.at]
        return {"mission": "Fetch the jar.", "text": text}, {"actions": [action]}


@pytest.mark.parametrize(("length", "jar_is_there"), [(2, True), (3, False)])
def test_the_last_frame_shows_what_the_last_step_did(length, jar_is_there):
    tracer = Tracer("walk")
    with aec.Agent() as agent:
        aec.evaluate(agent, Walk(length), episodes=1, observers=[tracer])
    graph = tracer.traces[0].last_graph
    assert graph.here == "pantry"
    assert ("jar" in graph.places["pantry"]) == jar_is_there
