"""Right answers to the built-in prompts on BabyAI-Text's GoToLocal, worked out from the prompt alone.

The explorer only looks around and wanders. Nothing here walks to a target, so any skill at that is the memory's.
"""

import json
import re
from random import Random
from typing import Any

from msgspec import Struct

from aec.experiments.scripted.http import Answer, Call, completion

_SIGHTING = re.compile(r"You see an? (\D+) (\d.*)")
_OFFSET = re.compile(r"(\d+) steps? (\w+)")


class Sighting(Struct, frozen=True):
    name: str
    steps: dict[str, int]


def answer(call: Call) -> Answer:
    sections = dict(re.findall(r"^# ([^\n]+)\n(.*?)(?=\n\n|\Z)", call.prompt, re.MULTILINE | re.DOTALL))
    seen = [
        Sighting(name, {side: int(steps) for steps, side in _OFFSET.findall(place)})
        for name, place in _SIGHTING.findall(sections.get("Observation now", ""))
    ]
    reply: dict[str, Any]
    match call.role:
        case "augmenter":
            reply = _augment(sections["Mission"], sections["Observation now"], seen)
        case "graph":
            reply = {"current_room": "room A", "things": [one.name for one in seen if one.name != "wall"], "doors": []}
        case "recogniser":
            reply = {"critical": sections["State"].startswith("target")}
        case "explorer":
            reply = {"choice": _wander(seen, call.body["seed"])}
        case "rate":
            reply = {"score": 3}
        case _:
            reply = {"thought": "I will look around.", "action": _wander(seen, call.body["seed"])}
    return completion(call, json.dumps(reply))


def _augment(mission: str, observation: str, seen: list[Sighting]) -> dict[str, Any]:
    target = " ".join(mission.split()[-2:])
    targets = [one.steps for one in seen if one.name == target]
    state = {
        "target_directions": [" and ".join(steps) for steps in targets],
        "carrying": "You carry" in observation,
        **{f"obstacle_{side}": any(one.steps == {side: 1} for one in seen) for side in ("forward", "left", "right")},
        "target_one_step_forward": {"forward": 1} in targets,
    }
    return {"reasoning": "The mission names the target.", "target": target, "state": state}


def _wander(seen: list[Sighting], seed: int) -> str:
    blocked = any(one.steps == {"forward": 1} for one in seen)
    return "turn left" if blocked or Random(seed).random() < 0.7 else "go forward"
