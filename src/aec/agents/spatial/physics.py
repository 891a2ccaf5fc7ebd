"""How things behave in this episode: as the memory has it, unless that keeps failing."""

from collections import Counter

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.tuning import DOUBT_COST, GIVE_UP, LIKELY, POSSIBLE, SETTLED
from aec.agents.spatial.vocabulary import ENTER, TAKE, WALKING, Situation
from aec.language.facts import Thing
from aec.world.grid.view import View


class LearnedPhysics:
    """The `Physics` that an episode's map follows."""

    def __init__(self, knowledge: Knowledge, mission: str) -> None:
        self._mission, self._movers = mission, knowledge.movers
        self._motion_model, self._things, self._effects = knowledge.motion_model, knowledge.things, knowledge.effects
        self.set_in_wall, self._uses = knowledge.things.set_in_wall, knowledge.options.uses
        self.straight_walls = self._uses("straight_walls")
        self.slip_cost, self.reach = DOUBT_COST, self._motion_model.reach(all_round=False)
        self.headless = self.all_round = self.sees_all = self.saw_wall = False
        rows = self._movers.rows.items()
        self._remembered = {thing: counts for (text, thing), counts in rows if text == mission}
        self.moving = {
            thing
            for thing, counts in self._remembered.items()
            if counts[True] >= max(SETTLED, POSSIBLE * counts.total())
        }
        """What moves of itself. That is kept by mission, since one kind of thing may move in one game only."""
        self.moved: set[Thing] = set()
        self._shifted: set[Thing] = set()
        self.entered: set[Thing] = set()
        """What has been stood on in this episode, while the memory had nothing on it."""
        self.carried: Thing | None = None
        """What is held, where walking into things may depend on that."""
        self._failures: Counter[tuple[Situation, str]] = Counter()

    def adapt(self, view: View, actions: tuple[str, ...]) -> None:
        """Tell from the view and the known moves whether the agent sees all round, and whether it has a heading."""
        controls = self._motion_model.controls(actions)
        if view.behind or view.scene.position or (controls.sidesteps and not controls.turns):
            self.all_round = self._uses("all_round")
        self.headless = self.all_round and not controls.turns
        self.sees_all = self.all_round and self._motion_model.sees_all
        self.carried = view.held if self.headless else None
        self.saw_wall |= bool(view.walls)
        walls = self.saw_wall or self._motion_model.sees_walls or not self._uses("bumps")
        self.reach = self._motion_model.reach(all_round=self.all_round, walls=walls)

    def saw_move(self, things: set[Thing]) -> None:
        self.moved |= things & self._shifted
        self._shifted |= things  # Once may be a mistake about the agent's own motion.
        self.moving |= self.moved

    def survey(self) -> None:
        for thing in sorted(self.moved | self._remembered.keys(), key=str):
            self._movers.add((self._mission, thing), thing in self.moved)

    def passable(self, thing: Thing) -> bool:
        passable = self._things.passable(thing) or thing in self.entered
        if self.headless and self._things.walks(thing)["blocks"]:
            walks = self._effects.outcomes(thing, self.carried, WALKING)
            passable = walks[ENTER] + walks[TAKE] > LIKELY * walks.total() if walks else passable
        return passable and self.failures(thing, self.carried, WALKING) < GIVE_UP

    def failures(self, faced: Thing | None, held: Thing | None, action: str) -> int:
        """How often in a row the action has done nothing in such a situation."""
        return self._failures.get((self._effects.situation(faced, held), action), 0) if self._failures else 0

    def note(self, faced: Thing | None, held: Thing | None, action: str, *, failed: bool) -> bool:
        """Count a failure, or end a run of them. True if that changes the count."""
        key = (self._effects.situation(faced, held), action)
        if failed:
            self._failures[key] += 1
            return True
        return self._failures.pop(key, None) is not None

    def clear_failures(self) -> None:
        self._failures.clear()
