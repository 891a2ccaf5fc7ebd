"""One episode among listed commands: augment, update the graph, recognise, then recall or explore."""

from typing import TYPE_CHECKING

from aec.agents.commands import credit, explorer
from aec.agents.commands.choices import Choice, Chooser, situation_of, with_common_sense
from aec.agents.commands.credit import Trace
from aec.agents.commands.custom import Explorer
from aec.agents.commands.roles import Describer
from aec.core.errors import InputError
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Recalled, Source, Transition
from aec.memory import Step
from aec.world.prose.words import parse
from aec.world.prose.world import Change, ProseWorld

if TYPE_CHECKING:
    from aec.agents.commands.policy import CommandPolicy

WORTHWHILE = 0.015
"""A state is critical when some choice scores more than this."""
FIRST_REHEARSAL = 12
SHOWN_CHOICES = 5


class CommandEpisode:
    def __init__(
        self, start: Start, policy: "CommandPolicy", world: ProseWorld, describer: Describer, own: Explorer | None
    ) -> None:
        self._policy, self.world, self._describer, self._own_explorer = policy, world, describer, own
        self._learning, self._rng = start.learning, start.rng
        self._chooser = Chooser(world, describer, policy.experience)
        self._choices: list[Choice] = []
        self._intent, self._critical = "", False
        self._rehearsal = FIRST_REHEARSAL
        self.traces: list[Trace] = []
        self.steps: list[Step] = []
        self.forms: dict[str, None] = {}
        self.success, self.truncated = False, True

    def act(self) -> Decision:
        here = self._chooser.here()
        self._choices = choices = here + self._chooser.elsewhere()
        best = max(choices, key=lambda choice: choice.score * (1 + 0.001 * self._rng.random()), default=None)
        self._critical = best is not None and best.score > WORTHWHILE
        if here and self._learning and self._rng.random() < self._policy.curiosity(len(self.traces), self._paid_lately):
            return self._explore(here, "experiment with")
        if best and self._critical:
            if best.estimate.count < 2 and (advised := self._advised(here)):
                return self._take(advised, "explore", "on advice, try")
            best = with_common_sense(best, here, self._policy.judge) if best in here else best
            return self._take(best, "recall" if best.estimate.count else "explore", "")
        if way := self._way_to_revisit():
            self._intent = f"go back to {way[0]}, which may offer more now"
            return Decision(way[1], "explore")
        if not here or (self.world.graph.here.exits and min(self.world.tried(c.command, c.place) for c in here) > 0):
            self._intent = "move on, since everything here has been tried"
            return Decision(self._rng.choice(self.world.percept.actions), "random")
        return self._explore(here, "for want of anything better, try")

    def observe(self, transition: Transition) -> None:
        world, command = self.world, parse(transition.action)
        place, state = world.graph.here, self._state()
        choice = self._chooser.weigh(command, place) if self._learning else None
        first_listed, last_listed = world.listed_by(command)
        self.forms.update(dict.fromkeys(listed.form for listed in place.commands) if choice else ())
        change = world.update(transition)
        self._describer.refresh()
        idle = self._chooser.idle
        if not change.idle:
            idle.clear()
        elif world.graph.here is place:
            idle[place.name, command.text] = idle.get((place.name, command.text), 0) + 1
        self.success, self.truncated = transition.success, not transition.terminated
        if choice is None:
            return
        causes = {first_listed, *credit.informants(choice.estimate.rule, choice.aspects)}
        if not world.has_places:
            # Nothing shows which steps a hidden state depends on, so each is taken to depend on the one before.
            causes.add(len(self.traces) - 1)
        situation, outcome = situation_of(choice.aspects), _outcome(transition, change)
        rule = choice.estimate.rule
        self.traces.append(
            Trace(command.form, situation, rule, transition.reward, outcome, frozenset(causes), last_listed)
        )
        self.steps.append(Step(state, command.form, transition.reward, outcome if transition.done else self._state()))
        if len(self.traces) >= self._rehearsal and not transition.done:
            self._rehearsal += max(FIRST_REHEARSAL, self._rehearsal // 4)
            self._policy.experience.rehearse(credit.assign(self.traces))
            self._chooser.forget_estimates()

    def explain(self) -> Explanation:
        leading = sorted(self._choices, key=lambda choice: -choice.score)[:SHOWN_CHOICES]
        recalled = tuple(_recalled(choice) for choice in leading if choice.estimate.count)
        abstraction = f"{leading[0].command.form} with {situation_of(leading[0].aspects)}" if leading else ""
        return Explanation(abstraction, self.world.graph.view(), self._critical, recalled, self._intent)

    def finish(self) -> None:
        if self.traces:
            self._policy.learn(self)

    @property
    def _paid_lately(self) -> bool:
        return len(self.traces) > 4 * FIRST_REHEARSAL and self.world.progress > len(self.traces) - 3

    def _explore(self, here: list[Choice], why: str) -> Decision:
        if advised := self._advised(here):
            return self._take(advised, "explore", "on advice, try")
        if self._learning:
            return self._take(explorer.most_novel(here, self.world, self._policy.experience, self._rng), "explore", why)
        return self._take(explorer.most_promising(here, self.world, self._rng), "explore", why)

    def _advised(self, here: list[Choice]) -> Choice | None:
        """The pick of the user's own explorer, or of a model on a server."""
        if self._own_explorer and here:
            offered = {choice.command.text: choice for choice in here}
            command = self._own_explorer.choose(self.world.percept, list(offered), self._rng)
            if command is not None and command not in offered:
                raise InputError(f"The explorer chose {command!r}, which is not among the commands that it was given.")
            return offered.get(command or "")
        chat = self._policy.adviser
        # In training, some tries are left to chance, so that a model's blind spot is not the agent's.
        if chat and not (self._learning and self._rng.random() < 0.25):
            return explorer.advised(here, self.world, chat)
        return None

    def _way_to_revisit(self) -> tuple[str, str] | None:
        """A place that has not been seen since the last progress, with the first move. Those that paid come first."""
        world = self.world
        routes = world.graph.routes()
        stale = [world.graph.places[name] for name in routes if world.graph.places[name].left < world.progress]
        place = min(stale, key=lambda place: (not place.paid, routes[place.name][0]), default=None)
        return (place.name, routes[place.name][1]) if place else None

    def _take(self, choice: Choice, source: Source, why: str) -> Decision:
        away = f"go to {choice.place.name} and" if choice.place is not self.world.graph.here else ""
        self._intent = " ".join(filter(None, [why, away, choice.command.text]))
        return Decision(choice.first, source)

    def _state(self) -> str:
        """The abstract state on the trajectory: where the agent is, and what its last command came to."""
        deeds, place = self.world.deeds, self.world.graph.here.name
        state = f"after {deeds[-1].command.form}{', rewarded' * (deeds[-1].reward > 0)}" if deeds else "at the start"
        return f"{state}, in {place}" if place else state


def _outcome(transition: Transition, change: Change) -> str:
    if transition.success:
        return credit.WON
    if transition.reward > 0:
        return credit.PAID
    if transition.terminated:
        return credit.LOST
    return credit.NEW_PLACE if change.new_place else credit.NEW_THINGS if change.new_things else credit.NOTHING


def _recalled(choice: Choice) -> Recalled:
    estimate = choice.estimate
    evidence = f"{estimate.count:.0f} cases gained {estimate.gain:.2f} on average, and {estimate.risk:.0%} lost"
    return Recalled(
        f"{estimate.form}: {estimate.rule}", choice.command.text, choice.score, evidence, estimate.similarity
    )
