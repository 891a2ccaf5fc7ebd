"""Two other ways to read the five tasks' standard wording: by its grammar, for the truth, and by plain `generate`."""

import re
from collections.abc import Sequence
from typing import Any

from aec.core.settings import DEFAULT_MODEL
from aec.language.facts import Clause, Mission, Scene, Thing, Wanted
from aec.language.reading.tags import Genre
from aec.language.runtime.checkpoint import Checkpoint

# The time goes with the length of prompt and reply, so both are as short as accuracy allows.
PROMPTS: dict[Genre, str] = {
    "sentences": """\
You see a dusty pink lamp 2 steps left and 5 steps forward => dusty pink lamp, 2 left, 5 forward
You carry a brown cup => brown cup, carried
You see a fence 1 step right => fence, 1 right
""",
    "missions": """\
go to a pink lamp behind you => go to, pink lamp, back
pick up the cup => pick up, cup
pick up the brown hat in front of you => pick up, brown hat, forward
go to a white fence => go to, white fence
pick up the orange object on your right => pick up, orange object, right
pick up a black object => pick up, black object
""",
}
MOST_NEW_TOKENS = 32
SIDES = {"on your left": "left", "on your right": "right", "in front of you": "forward", "behind you": "back"}


class Generator:
    """The default model through `transformers`: greedy, in fp32, one text at a time after a few examples."""

    def __init__(self) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer, logging

        logging.disable_progress_bar()
        folder = Checkpoint(DEFAULT_MODEL, "--model").folder
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        self._model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    def read(self, genre: Genre, text: str) -> Scene | Mission | None:
        inputs = self._tokenizer(f"{PROMPTS[genre]}{text} =>", return_tensors="pt")
        tokens = self._model.generate(
            **inputs, max_new_tokens=MOST_NEW_TOKENS, do_sample=False, eos_token_id=self._tokenizer.encode("\n")
        )
        return from_reply(genre, self._tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :]))


def from_reply(genre: Genre, reply: str) -> Scene | Mission | None:
    """The facts in a reply of the form that the prompts show, or None if it has another."""
    match genre, reply.strip().split(", "):
        case "missions", [verb, phrase, *side] if len(side) < 2:
            return _mission(verb, phrase, *side)
        case "sentences", [phrase, "carried"] if phrase:
            return _scene(phrase, [])
        case "sentences", [phrase, *ways] if phrase and ways and all(re.fullmatch(r"\d+ \w+", way) for way in ways):
            return _scene(phrase, [way.split() for way in ways])
    return None


def truth(genre: Genre, text: str) -> Scene | Mission:
    if genre == "missions":
        ((verb, phrase, side),) = re.findall(rf"^(.+?) (?:a|the) (.+?)(?: ({'|'.join(SIDES)}))?$", text)
        return _mission(verb, phrase, SIDES.get(side))
    (phrase,) = re.findall(r"^You (?:see|carry) an? (\D+)", text)
    return _scene(phrase, re.findall(r"(\d+) steps? (\w+)", text))


def _mission(verb: str, phrase: str, side: Any = None) -> Mission:
    return ((Clause(verb, Wanted(frozenset(phrase.split()) - {"object"}, side)),),)


def _scene(phrase: str, distances: Sequence[Sequence[str]]) -> Scene:
    """A thing at no distance is held."""
    *traits, kind = phrase.split()
    thing, steps = Thing(kind, tuple(sorted(traits))), {way: int(count) for count, way in distances}
    if not steps:
        return Scene(held=thing)
    offset = (steps.get("forward", 0), steps.get("right", 0) - steps.get("left", 0))
    return Scene(walls=frozenset([offset])) if kind == "wall" else Scene({offset: thing})
