"""A phone's settings as an accessibility tree. It has no browser, and nothing in common with MiniWoB++."""

import json
from random import Random

import gymnasium

from aec.core.contract import observation_space

APPS = ["Maps", "Mail", "Camera", "Notes", "Music", "Clock", "Files", "Photos", "Radio", "Wallet", "Books", "News"]
WRITERS = {
    "tree": lambda rows: "\n".join(f'- {role} "{name}" [ref=e{at}] {state}' for at, role, name, state in rows),
    "table": lambda rows: "\n".join(f"e{at} | {role} | {name} | {state}" for at, role, name, state in rows),
    "markup": lambda rows: "".join(f"<{role} n=e{at} {state}>{name}</{role}>" for at, role, name, state in rows),
    "json": lambda rows: json.dumps([dict(zip("abcd", (f"e{at}", *rest), strict=True)) for at, *rest in rows]),
}


class Settings(gymnasium.Env):
    """Its handles are dealt anew at each step. With `listed`, commands are listed in place of tools."""

    observation_space, action_space = observation_space(), gymnasium.Space()

    def __init__(self, writer="tree", listed=False, read_only=True):
        self._write, self._listed, self._read_only = WRITERS[writer], listed, read_only

    def reset(self, *, seed=None, options=None):
        self._rng = rng = Random(seed)
        self._sizes = dict(zip(rng.sample(APPS, 6), rng.sample(range(5, 900), 6), strict=True))
        self._wanted, self._on = rng.sample(sorted(self._sizes), rng.randint(1, 3)), set()
        self._name, self._typed, self._steps = f"unit{rng.randrange(1000)}", "", 0
        self._mission = f"Mute {', '.join(self._wanted)} and the largest app, and save that as {self._name}."
        self._wanted = {*self._wanted, max(self._sizes, key=self._sizes.get)}
        return self._seen()

    def step(self, action):
        if self._listed:
            *text, target = action.replace(" in ", " ").split()[1:]
        else:
            *text, target = (action["arguments"][key] for key in sorted(action["arguments"], reverse=True))
        what, self._steps = self._handles.get(target), self._steps + 1
        if text:
            self._typed = text[0] if what == "field" else self._typed
        elif what in self._sizes:
            self._on ^= {what}
        over = what == "save" and not text
        observation, info = self._seen()
        won = over and self._on == self._wanted and self._typed == self._name
        return observation, float(won), over, self._steps >= 10, info

    def expert(self):
        for what in [*(app for app in self._sizes if app in self._wanted), "field", "save"]:
            node = next(handle for handle, own in self._handles.items() if own == what)
            if self._listed:
                yield f"enter {self._name} in {node}" if what == "field" else f"tap {node}"
            else:
                words = {"words": self._name} if what == "field" else {}
                yield {"name": "enter" if words else "tap", "arguments": {"node": node} | words}

    def _seen(self):
        rows = [(None, "heading", "Sounds", "")]
        for app, size in self._sizes.items():
            rows += [(None, "text", app, ""), (None, "note", f"{size} MB", "")]
            rows.append((app, "switch", "mute", "on" * (app in self._on)))
        rows += [("field", "textbox", self._typed, ""), (None, "button", "Undo", ""), ("save", "button", "Done", "")]
        first = self._rng.randrange(50)
        self._handles = {f"e{at}": row[0] for at, row in enumerate(rows, first)}
        observation = {
            "mission": self._mission,
            "text": self._write([(at, *r[1:]) for at, r in enumerate(rows, first)]),
        }
        if self._listed:
            field = next(handle for handle, own in self._handles.items() if own == "field")
            typing = [f"enter {word.strip('.,')} in {field}" for word in dict.fromkeys(self._mission.split())]
            return observation, {"actions": [*(f"tap {handle}" for handle in self._handles), *dict.fromkeys(typing)]}
        parts = {"tap": ["node"], "enter": ["node", "words"]}
        return observation, {
            "tools": [
                {
                    "name": name,
                    "parameters": {"properties": {key: {"type": "string"} for key in keys}, "required": keys},
                    "read_only": self._read_only,
                }
                for name, keys in parts.items()
            ]
        }
