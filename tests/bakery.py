"""A bakery that lists every verb with every thing. Its scripted expert types aliases, and tests have new names."""

from random import Random

import gymnasium
from gymnasium import spaces

EXITS = {
    "shop": ["corridor"],
    "corridor": ["shop", "pantry", "bakehouse"],
    "pantry": ["corridor"],
    "bakehouse": ["corridor"],
}
VERBS = ["take", "inspect", "sniff", "shake", "wipe", "weigh", "kick", "label", "open", "light"]
FRUITS = [["apple", "cherry", "plum", "pear", "lemon", "mango"], ["peach", "apricot", "strawberry", "grape"]]
DOUGHS = [["rye dough", "wheat dough", "spelt dough"], ["barley dough", "oat dough"]]
CLUTTER = ["broom", "ladder", "bucket", "hammer", "rope", "towel", "spanner", "notebook", "boot", "umbrella", "pen"]
FIXTURES = {"shop": ["left tray", "right tray"], "corridor": [], "pantry": [], "bakehouse": ["oven"]}


class Bakery(gymnasium.Env):
    """Top the dough with any fruit, bake it until it browns, and put it on the tray that its weight calls for."""

    action_space = spaces.Text(99)
    observation_space = spaces.Dict({"mission": spaces.Text(999), "text": spaces.Text(9999)})

    def reset(self, *, seed=None, options=None):
        rng, fold = Random(seed), seed % 2
        self.room, self.dough, self.fruit = rng.choice(list(EXITS)), rng.choice(DOUGHS[fold]), rng.choice(FRUITS[fold])
        self.things = {room: [*FIXTURES[room], *rng.sample(CLUTTER, 8)] for room in EXITS}
        self.things["pantry"] += [self.dough, self.fruit]
        self.weight, limit = rng.randrange(100, 900, 10), rng.randrange(305, 705, 10)
        heavy, light = rng.sample(FIXTURES["shop"], 2)
        self.tray = heavy if self.weight > limit else light
        self.mission = (
            f"Bake the {self.dough} with a topping. Over {limit} grams it goes on the {heavy}, or else on the {light}."
        )
        self.held, self.topped, self.lit, self.minutes, self.steps = [], False, False, rng.randint(4, 15), 0
        return self._shown("")

    def step(self, action):
        action = action.replace("grab ", "take ").replace(" in my hand", "")
        verb, _, rest = action.partition(" ")
        reply, over = "Nothing comes of it.", False
        if action not in self._actions():
            reply = "You cannot."
        elif verb == "walk":
            self.room, reply = rest.removeprefix("to "), ""
        elif verb == "take":
            self.things[self.room].remove(rest)
            self.held.append(rest)
            reply = "Taken."
        elif action == f"put {self.fruit} on {self.dough}":
            self.topped, reply = True, "That is a fine topping."
        elif action == "light oven":
            self.lit, reply = True, "It roars."
        elif action == "pause":
            self.minutes -= self.lit and self.room == "bakehouse"
            reply = "The crust is pale." if self.minutes > 0 else "The crust has browned."
        elif action == f"weigh {self.dough}":
            reply = f"It weighs {self.weight} grams."
        elif verb == "put" and rest.endswith("tray"):
            over = True
        won = over and self.topped and self.minutes <= 0 and action == f"put {self.dough} on {self.tray}"
        self.steps += 1
        observation, info = self._shown(reply)
        return observation, float(won), over, not over and self.steps == 40, info

    def expert(self):
        yield from self._walk("pantry")
        yield from (f"grab {self.dough}", f"take {self.fruit}", f"put {self.fruit} in my hand on {self.dough}")
        yield from self._walk("bakehouse")
        yield "light oven"
        while self.minutes > 0:
            yield "pause"
        yield from self._walk("shop")
        yield from (f"weigh {self.dough}", f"put {self.dough} on {self.tray}")

    def _walk(self, goal):
        while self.room != goal:
            yield f"walk to {goal if goal in EXITS[self.room] else 'corridor'}"

    def _actions(self):
        things = {*self.things[self.room], *self.held}
        actions = [f"{verb} {thing}" for verb in VERBS for thing in things if verb != "take" or thing not in self.held]
        pairs = [(one, other) for one in things for other in things if one != other]
        actions += [f"put {one} on {other}" for one, other in pairs] + [
            f"rub {one} with {other}" for one, other in pairs
        ]
        return sorted(["pause", *actions, *(f"walk to {room}" for room in EXITS[self.room])])

    def _shown(self, reply):
        text = f"{reply}\nYou stand in the {self.room}.\n" + "\n".join(sorted(self.things[self.room] + self.held))
        return {"mission": self.mission, "text": text.strip()}, {"actions": self._actions()}


gymnasium.register("Bakery-v0", Bakery)
