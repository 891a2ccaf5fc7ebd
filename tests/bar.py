"""A bar that lists every verb with every thing. It has a scripted expert, and tests add new drinks and a jam."""

from random import Random

import gymnasium
from bakery import CLUTTER, VERBS
from gymnasium import spaces

JUICES = ["apple", "cherry", "plum", "pear", "lemon", "mango"]
COCKTAILS = [["sunrise", "breeze", "fizz"], ["cooler", "sling"]]
PUNCHES = [{"summer": ("apple", "plum"), "winter": ("plum", "lemon")}, {"autumn": ("apple", "lemon")}]


class Bar(gymnasium.Env):
    """Pour two juices, chill them under a tap that works, shake and serve. Only a cocktail has a `card`."""

    action_space = spaces.Text(99)
    observation_space = spaces.Dict({"mission": spaces.Text(999), "text": spaces.Text(9999)})

    def __init__(self, card):
        self.card = card

    def reset(self, *, seed=None, options=None):
        rng, fold = Random(seed), seed % 2
        if self.card:
            self.drink, self.juices = rng.choice(COCKTAILS[fold]), rng.sample(JUICES, 2)
        else:
            season, self.juices = rng.choice(list(PUNCHES[fold].items()))
            self.drink = f"{season} punch"
        self.things = {*CLUTTER[:4], *(f"{one} juice" for one in JUICES), "shaker", "card", "left tap", "right tap"}
        self.tap, other = rng.sample(["left tap", "right tap"], 2)
        self.jammed, self.poured, self.ice, self.steps = other if fold else "", set(), 0, 0
        return self._shown("")

    def step(self, action):
        reply, (verb, first, *_) = "Nothing comes of it.", action.split()
        if action == "read card" and self.card:
            reply = f"For a {self.drink}, you take {self.juices[0]} juice, {self.juices[1]} juice."
        elif verb == "pour" and action.endswith("juice into shaker"):
            self.poured.add(first)
            self.things.remove(f"{first} juice")
            reply = f"In goes the {first} juice."
        elif action == f"hold shaker at {self.jammed}":
            reply = "That tap is jammed solid, sadly."
        elif action.startswith("hold shaker at") and action.endswith("tap"):
            self.ice, reply = self.ice + 1, "Ice tumbles into the shaker."
        elif action == "shake shaker" and self.poured == set(self.juices) and self.ice == 1:
            self.things.add(self.drink)
            reply = f"The {' and '.join(self.juices)} turn to {self.drink}."
        self.steps += 1
        observation, info = self._shown(reply)
        over = verb == "serve"
        return observation, float(action == f"serve {self.drink}"), over, not over and self.steps == 12, info

    def expert(self):
        yield from ["read card"] * self.card
        yield from (f"pour {one} juice into shaker" for one in self.juices)
        yield f"hold shaker at {self.tap}"
        yield from ("shake shaker", f"serve {self.drink}")

    def _shown(self, reply):
        pairs = [(one, other) for one in self.things for other in self.things if one != other]
        actions = [f"{verb} {thing}" for verb in [*VERBS, "read", "serve"] for thing in self.things]
        actions += [form.format(*pair) for form in ("pour {} into {}", "hold {} at {}") for pair in pairs]
        text = "\n".join([reply, *sorted(self.things)]).strip()
        return {"mission": f"Serve one {self.drink} to the guest.", "text": text}, {"actions": sorted(actions)}
