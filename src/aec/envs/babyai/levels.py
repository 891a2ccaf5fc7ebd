"""The minigrid level behind each name."""

from typing import Any, Literal, cast, get_args

import gymnasium
from gymnasium.envs.registration import find_highest_version, load_env_creator
from minigrid.envs.babyai.core import verifier
from minigrid.envs.babyai.core.roomgrid_level import RejectSampling, RoomGridLevel
from minigrid.envs.babyai.other import FindObjS5
from minigrid.envs.babyai.pickup import PickupLoc
from minigrid.minigrid_env import MiniGridEnv

from aec.envs.babyai import PLAIN_GAMES

Task = Literal["goto", "pickup", "open", "putnext", "pick_up_seq_go_to"]

HELD_OUT = ("yellow box", "red key", "red door", "green ball", "grey door")
"""What no mission of the mixed level names: its authors kept these pairs for testing."""


def build_level(name: str, **keywords: Any) -> MiniGridEnv:
    if name == "FindObj":
        return FindObjS5(**{"max_steps": 225, **keywords})
    if name == "PickupLocal":
        return PickupLocal(**keywords)
    if name == "MixedTrainLocal":
        return MixedTrainLocal(**keywords)
    name = name if name in PLAIN_GAMES else f"BabyAI-{name}"
    spec = gymnasium.spec(f"{name}-v{find_highest_version(None, name)}")
    return cast(MiniGridEnv, load_env_creator(str(spec.entry_point))(**{**spec.kwargs, **keywords}))


class PickupLocal(PickupLoc):
    """minigrid's PickupLoc, except that every mission names a location, as in BabyAI-Text."""

    def rand_obj(self, *arguments: Any, **keywords: Any) -> verifier.ObjDesc:
        while not (wanted := super().rand_obj(*arguments, **keywords)).loc:
            pass
        return wanted


class MixedTrainLocal(RoomGridLevel):
    """GLAM's mix of five kinds of task. Unless `task` fixes the kind, each episode draws it from the reset seed."""

    def __init__(self, distractors: int = 8, task: Task | None = None, **keywords: Any) -> None:
        self.distractors = distractors
        self.tasks = (task,) if task else get_args(Task)
        super().__init__(num_rows=1, num_cols=1, **keywords)

    def _gen_grid(self, width: int, height: int) -> None:
        # Drawn outside the level's rejection sampling, which would favour the kinds that are easy to lay out.
        self.task = self._rand_elem(self.tasks)
        self.num_cols = 2 if self.task == "open" else 1
        self.width = (self.room_size - 1) * self.num_cols + 1
        super()._gen_grid(self.width, height)

    def gen_mission(self) -> None:
        self.instrs = self._locked_door() if self.task == "open" else self._one_room()
        self.check_objs_reachable()
        mission = self.instrs.surface(self)
        if any(pair in mission for pair in HELD_OUT):
            raise RejectSampling("the mission names a held-out pair")

    def _locked_door(self) -> verifier.Instr:
        room = self._rand_int(0, 2)
        door, _ = self.add_door(0, 0, 0, self._rand_elem(["yellow", "green", "blue", "purple"]), locked=True)
        self.add_object(room, 0, "key", door.color)
        self.add_distractors(room, 0, self.distractors, all_unique=False)
        self.place_agent(room, 0)
        return verifier.OpenInstr(verifier.ObjDesc("door", self._rand_elem([None, door.color])))

    def _one_room(self) -> verifier.Instr:
        named = 1 if self.task in ("goto", "pickup") else 2
        self.place_agent()
        things = self.add_distractors(num_distractors=self.distractors + named, all_unique=False)
        wanted = [verifier.ObjDesc(thing.type, thing.color) for thing in self._rand_subset(things, named)]
        if self.task == "goto":
            return verifier.GoToInstr(*wanted)
        if self.task == "pickup":
            return verifier.PickupInstr(*wanted)
        if self.task == "putnext":
            return verifier.PutNextInstr(*wanted)
        first, second = verifier.PickupInstr(wanted[0]), verifier.GoToInstr(wanted[1])
        return verifier.BeforeInstr(first, second) if self._rand_bool() else verifier.AfterInstr(second, first)
