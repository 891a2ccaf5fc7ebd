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

WORTHWHILE = 0.035
"""A state is critical when some choice scores more than this."""
FIRST_REHEARSAL = 12
SHOWN_CHOICES = 5
MUCH = 4
OPTIMISM = 1.0
UNFAMILIAR = 15
WANDERING = 0.2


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
        self._last_telling = -1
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
        if self._learning and (rare := self._rarest(here, best)):
            return self._take(rare, "explore", "out of curiosity, try")
        if best and self._critical:
            if best.estimate.count < 2 and (advised := self._advised(here)):
                return self._take(advised, "explore", "on advice, try")
            best = with_common_sense(best, here, self._policy.judge) if best in here else best
            return self._take(best, "recall" if best.estimate.count else "explore", "")
        if (way := self._way_to_revisit()) and not (here and self._learning and self._rng.random() < 0.5):
            self._intent = f"go back to {way[0]}, which may offer more now"
            return Decision(way[1], "explore")
        exits = [exit for exit in self.world.graph.here.exits if exit in self.world.percept.actions]
        if exits and (not here or self._rng.random() < WANDERING):
            self._intent = "move on, since nothing here looks worth doing"
            return Decision(self._rng.choice(exits), "random")
        return self._explore(here, "for want of anything better, try")

    def observe(self, transition: Transition) -> None:
        world, command = self.world, parse(transition.action)
        place, state = world.graph.here, self._state()
        choice = self._chooser.weigh(command, place) if self._learning else None
        first_listed, last_listed = world.listed_by(command)
        self.forms.update(dict.fromkeys(listed.form for listed in place.commands) if choice else ())
        gripped = [world.held[name].step for name in command.names if name in world.held]
        change = world.update(transition)
        self._describer.refresh()
        self._chooser.note(command, place, change, transition.reward)
        self.success, self.truncated = transition.success, not transition.terminated
        if choice is None:
            return
        causes = {first_listed, *credit.informants(choice.estimate.rule, choice.aspects)}
        if not world.has_places:
            causes.add(self._last_telling)
            # Where the list of commands never changes, nothing shows which steps mattered. So each is taken to.
            if change.told or world.fixed_commands:
                self._last_telling = len(self.traces)
        # Whatever put a thing in the agent's hands is needed for all that is done with it.
        causes.update(gripped)
        books = self._policy.experience.books
        offered = world.graph.here is place and any(
            listed.form not in self.forms and books[listed.form].seen[""] < UNFAMILIAR for listed in place.commands
        )
        situation, outcome = situation_of(choice.aspects), _outcome(transition, change, offered)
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

    def _rarest(self, here: list[Choice], best: Choice | None) -> Choice | None:
        """A command of a kind so seldom tried that it might beat the best one known."""
        experience, bar = self._policy.experience, max(best.score if best else 0, WORTHWHILE)
        untried = [choice for choice in here if not self.world.tried(choice.command, choice.place)]
        hopes = [
            OPTIMISM * explorer.rarity(choice, experience) * (0.9 + 0.1 * self._rng.random()) for choice in untried
        ]
        if max(hopes, default=0) > bar and not (self._own_explorer or self._policy.adviser):
            return untried[hopes.index(max(hopes))]
        return None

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


def _outcome(transition: Transition, change: Change, offered: bool) -> str:
    if transition.success:
        return credit.WON
    if transition.reward > 0:
        return credit.PAID
    if transition.terminated:
        return credit.LOST
    if offered:
        return credit.OFFERED
    if change.told >= MUCH:
        return credit.INFORMED
    return credit.NEW_PLACE if change.new_place else credit.NEW_THINGS if change.new_things else credit.NOTHING


def _recalled(choice: Choice) -> Recalled:
    estimate = choice.estimate
    evidence = f"{estimate.count:.0f} cases gained {estimate.gain:.2f} on average, and {estimate.risk:.0%} lost"
    return Recalled(
        f"{estimate.form}: {estimate.rule}", choice.command.text, choice.score, evidence, estimate.similarity
    )
