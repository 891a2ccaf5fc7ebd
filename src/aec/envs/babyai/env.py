"""A BabyAI level or a plain MiniGrid game as a text environment."""

import operator
import string
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Annotated, Any, Literal, SupportsFloat, cast

import gymnasium
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from minigrid.core.actions import Actions
from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel
from minigrid.minigrid_env import MiniGridEnv
from msgspec import Meta

from aec.core.errors import InputError, unknown
from aec.core.settings import parse_settings
from aec.envs.babyai.drawing import draw
from aec.envs.babyai.expert import bot_moves
from aec.envs.babyai.levels import Task, build_level
from aec.envs.babyai.narrator import Narrator
from aec.envs.babyai.wordings import FRENCH, VOCABULARIES, WORDINGS
from aec.envs.picture import Picture

Observation = dict[str, Any]

BUTTONS = tuple(f"button {letter}" for letter in "ABCDEFG")
CHARACTERS = string.ascii_letters + string.digits + " \n,.:'àâçèéêîô"
DISTRACTORS = {"glam": 8, "balrog": 0}

RULES = (
    "You are in a grid of rooms, and must carry out the mission in as few steps as you can. You see only what is "
    "ahead of you and beside you, with distances counted from where you stand and the way you face. Walls, objects and "
    "shut doors block the way. You reach a thing by facing it from one step away. You can hold one object at a time. "
    "A locked door opens only while you hold the {key} of its colour."
)
EFFECTS = (
    "turns you to the left on the spot",
    "turns you to the right on the spot",
    "moves you one step forward if nothing is in the way",
    "takes the object one step in front of you",
    "puts what you hold on the free cell in front of you",
    "opens or closes the door one step in front of you",
)


@dataclass(frozen=True)
class Options:
    words: str = "seen"
    language: str = "en"
    wording: str = "standard"
    walls: bool = True
    buttons: bool = False
    shuffle: int | bool = 0
    lost: Annotated[float, Meta(ge=0, le=1)] = 0.0
    max_steps: Annotated[int, Meta(ge=1)] | None = None
    render_mode: Literal["human", "rgb_array"] | None = None

    def __post_init__(self) -> None:
        for name, valid in [("words", VOCABULARIES), ("language", ("en", "fr")), ("wording", WORDINGS)]:
            if getattr(self, name) not in valid:
                raise unknown(name, getattr(self, name), valid)
        if self.language == "fr" and self.wording != "standard":
            raise InputError("The other wordings are in English. Leave out either language or wording.")

    def level_keywords(self) -> dict[str, Any]:
        return {"render_mode": self.render_mode} | ({"max_steps": self.max_steps} if self.max_steps else {})


@dataclass(frozen=True)
class MixedOptions(Options):
    protocol: str = "glam"
    task: Task | None = None
    distractors: Annotated[int, Meta(ge=0, le=16)] | None = None

    def level_keywords(self) -> dict[str, Any]:
        if self.protocol not in DISTRACTORS:
            raise unknown("protocol", self.protocol, DISTRACTORS)
        distractors = DISTRACTORS[self.protocol] if self.distractors is None else self.distractors
        return super().level_keywords() | {"distractors": distractors, "task": self.task}


def make_level(level: str, **keywords: Any) -> "BabyAIText":
    schema = MixedOptions if level == "MixedTrainLocal" else Options
    options = parse_settings(schema, keywords, "environment keyword")
    return BabyAIText(build_level(level, **options.level_keywords()), options)


class BabyAIText(gymnasium.Wrapper[Observation, Any, Any, Any]):
    """Tells a minigrid level in sentences. `step` takes an action's index or its name."""

    def __init__(self, level: MiniGridEnv, options: Options) -> None:
        super().__init__(level)
        wording = FRENCH if options.language == "fr" else WORDINGS[options.wording]
        vocabulary = VOCABULARIES[options.words]
        self._plain = not isinstance(level, RoomGridLevel)
        if self._plain and options.language == "fr":
            raise InputError("MiniGrid's own games are told in English only. Leave out language.")
        count = int(cast(spaces.Discrete, level.action_space).n) if self._plain else len(wording.actions)
        self.action_names = (BUTTONS if options.buttons else (*wording.actions, Actions.done.name))[:count]
        self.action_space = spaces.Discrete(len(self.action_names))
        self.observation_space = spaces.Dict(
            {part: spaces.Text(8192, min_length=0, charset=CHARACTERS) for part in ("mission", "text")}
        )
        self.description = RULES.format(key=vocabulary.get("key", "key"))
        if not options.buttons:
            self.description += "".join(map(' "{}" {}.'.format, self.action_names, EFFECTS))
        if self._plain and options.lost:
            raise InputError("lost applies only to BabyAI levels, where one action is sure to do nothing.")
        self._level, self._narrator = level, Narrator(wording, vocabulary, walls=options.walls)
        self._effects = _effects(int(options.shuffle or options.buttons), count)
        self._lost, self._chance = options.lost, Random()
        self._mission = ""

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        # The entry point makes this wrapper too, so the spec must not list it as one to add.
        return self.env.spec

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        view, _ = self._level.reset(seed=seed, options=options)
        if seed is not None:
            # Apart from the level's own generator, and from any agent that is seeded with the same number.
            self._chance.seed(f"lost actions {seed}")
        self._mission = (self._narrator.renamed if self._plain else self._narrator.mission)(self._level.mission)
        return self._tell(view)

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        effect = self._effects[self._index(action)]
        if self._lost and self._chance.random() < self._lost:
            effect = Actions.done
        view, reward, terminated, truncated, _ = self._level.step(effect)
        observation, info = self._tell(view)
        if terminated or truncated:
            info["success"] = float(reward) > 0
        return observation, float(reward), terminated, truncated, info

    def expert(self) -> Iterator[str]:
        return (self.action_names[self._effects.index(move)] for move in bot_moves(self))

    def grid_picture(self) -> Picture:
        return draw(self._level)

    def _tell(self, view: dict[str, Any]) -> tuple[Observation, dict[str, Any]]:
        text = self._narrator.scene(view["image"].tobytes(), self._level.step_count)
        return {"mission": self._mission, "text": text}, {"actions": list(self.action_names)}

    def _index(self, action: Any) -> int:
        if isinstance(action, str) and action in self.action_names:
            return self.action_names.index(action)
        if hasattr(action, "__index__") and 0 <= (index := operator.index(action)) < len(self.action_names):
            return index
        names = self.action_names
        raise InputError(f"Unknown action {action!r}. Give 0 to {len(names) - 1}, or one of: {', '.join(names)}.")


def _effects(shuffle: int, count: int) -> list[int]:
    """The minigrid action behind each index. Any seed but 0 moves every one of them."""
    effects, chance = list(range(count)), Random(shuffle)
    while shuffle and any(index == effect for index, effect in enumerate(effects)):
        chance.shuffle(effects)
    return effects
