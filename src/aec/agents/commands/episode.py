"""One episode among listed commands: augment, update the graph, recognise, then recall or explore."""

from typing import TYPE_CHECKING

from aec.agents.commands import credit
from aec.agents.commands.choices import WORTHWHILE, Choice, Chooser, situation_of, with_common_sense
from aec.agents.commands.credit import Trace
from aec.agents.commands.explorer import Explorer
from aec.agents.commands.roles import Describer
from aec.agents.commands.rules import RISKY
from aec.core.protocols import Start
from aec.core.records import Decision, Explanation, Recalled, Source, Transition
from aec.memory import Step
from aec.world.prose.world import Change, ProseWorld

if TYPE_CHECKING:
    from aec.agents.commands.policy import CommandPolicy

FIRST_REHEARSAL = 12
"""A training episode learns from itself after this many steps, and again at growing intervals."""
SHOWN_CHOICES = 5
REVISIT = 0.08
MUCH = 4
UNFAMILIAR = 15


class CommandEpisode:
    def __init__(
        self, start: Start, policy: "CommandPolicy", world: ProseWorld, describer: Describer, explorer: Explorer
    ) -> None:
        self._policy, self.world, self._describer = policy, world, describer
        self._learning = start.learning
        self._explorer = explorer
        self._placer = policy.placer(world)
        self._chooser = Chooser(world, describer, policy.experience, self._placer, learning=start.learning)
        self._choices: list[Choice] = []
        self._taken: Choice | None = None
        self._intent, self._critical = "", False
        self._rehearsal = FIRST_REHEARSAL
        self._last_telling = -1
        self.traces: list[Trace] = []
        self.steps: list[Step] = []
        self.forms: dict[str, None] = {}
        self.success, self.truncated = False, True

    def act(self) -> Decision:
        here = self._chooser.here(contenders=True)
        self._choices = here + self._chooser.elsewhere()
        top = max((choice.score for choice in self._choices), default=0)
        best = self._explorer.most_promising([choice for choice in self._choices if choice.score == top])
        self._critical = top > WORTHWHILE
        if self._learning and (experiment := self._explorer.experiment(here, best, self._curiosity())):
            return self._take(experiment, "explore", "as an experiment,")
        if top < REVISIT and (walk := self._explorer.revisit()):
            self._intent, exit = walk
            return Decision(exit, "explore")
        if best and self._critical:
            if best.estimate.count < 2 and (advised := self._explorer.advised(self._chooser.here())):
                return self._take(advised, "explore", "on advice,")
            if (
                self.world.has_places
                and best.place is self.world.graph.here
                and not self._placer.bears_on(best.command.form)
            ):
                best = with_common_sense(best, here, self._policy.reader)
            return self._take(best, "recall" if best.estimate.count else "explore", "")
        if walk := self._explorer.walk(stranded=not here):
            self._intent, exit = walk
            return Decision(exit, "explore")
        return self._take(
            self._explorer.attempt(here, self._choices[len(here) :]), "explore", "for want of anything better,"
        )

    def observe(self, transition: Transition) -> None:
        command = self.world.parse(transition.action)
        taken = self._taken
        if not taken or taken.command != command or taken.place is not self.world.graph.here:
            taken = self._chooser.weigh(command, self.world.graph.here)
        self._taken = None
        self.success, self.truncated = transition.success, not transition.terminated
        if self._learning:
            self._learn(taken, transition)
        else:
            self._advance(taken, transition)

    def _advance(self, choice: Choice, transition: Transition) -> Change:
        change = self.world.update(transition)
        self._describer.refresh()
        self._chooser.note(choice, change, transition.reward)
        self._explorer.onward = choice.command.text if change.told and self.world.fixed_commands else ""
        return change

    def _learn(self, choice: Choice, transition: Transition) -> None:
        """Advance, and keep a trace of the step with the earlier ones that it depended on."""
        world, command, rule = self.world, choice.command, choice.estimate.rule
        state = self._state()
        self.forms.update(dict.fromkeys(listed.form for listed in choice.place.commands))
        guess = choice.estimate.risk > RISKY and self._has_rivals(choice)
        first_listed, last_listed = world.listed_by(command)
        # Whatever put a thing in the agent's hands is needed for all that is done with it.
        enablers = {first_listed, *(world.gripped[name] for name in command.names if name in world.gripped)}
        # Letting a thing go is no way to earn the use of it.
        releases = {step for name in command.names for step in world.let_go.get(name, ())}
        change = self._advance(choice, transition)
        outcome = _outcome(transition, change, world.graph.here is choice.place and self._offers_unfamiliar())
        self.traces.append(
            Trace(
                form=command.form,
                situation=situation_of(choice.aspects),
                rule=rule,
                reward=transition.reward,
                outcome=outcome,
                guess=guess,
                enablers=frozenset(enablers - releases),
                informants=frozenset(credit.informants(rule, choice.aspects) - releases),
                follows=-1 if world.has_places else self._last_telling,
                relisted_by=-1 if last_listed in releases else last_listed,
            )
        )
        # Where the list of commands never changes, nothing shows which steps mattered, so any may have.
        if change.told or world.fixed_commands:
            self._last_telling = len(self.traces) - 1
        self.steps.append(Step(state, command.form, transition.reward, outcome if transition.done else self._state()))
        if len(self.traces) >= self._rehearsal and not transition.done:
            self._rehearsal += max(FIRST_REHEARSAL, self._rehearsal // 4)
            self._policy.experience.rehearse(credit.assign(self.traces))
            self._chooser.forget_estimates()

    def _offers_unfamiliar(self) -> bool:
        books, commands = self._policy.experience.books, self.world.graph.here.commands
        return any(listed.form not in self.forms and books[listed.form].seen[""] < UNFAMILIAR for listed in commands)

    def explain(self) -> Explanation:
        leading = sorted(self._choices, key=lambda choice: -choice.score)[:SHOWN_CHOICES]
        recalled = tuple(_recalled(choice) for choice in leading if choice.estimate.count)
        abstraction = f"{leading[0].command.form} with {situation_of(leading[0].aspects)}" if leading else ""
        return Explanation(abstraction, self.world.graph.view(), self._critical, recalled, self._intent)

    def finish(self) -> None:
        if self.traces:
            self._policy.learn(self)

    def _has_rivals(self, choice: Choice) -> bool:
        others = [other.estimate for other in self._chooser.here() if other.command != choice.command]
        return any(other.risk > RISKY and other.gain > choice.estimate.gain / 3 for other in others)

    def _curiosity(self) -> float:
        steps = len(self.traces)
        return self._policy.curiosity(steps, doing_well=steps > 4 * FIRST_REHEARSAL and self.world.progress > steps - 3)

    def _take(self, choice: Choice, source: Source, why: str) -> Decision:
        away = f"go to {choice.place.name} and" if choice.place is not self.world.graph.here else ""
        self._intent = " ".join(filter(None, [why, away, choice.command.text]))
        self._taken = choice
        return Decision(choice.first, source)

    def _state(self) -> str:
        """The abstract state on the trajectory: where the agent is, and what its last command came to."""
        deeds, place = self.world.deeds, self.world.graph.here.name
        state = f"after {deeds[-1].command.form}{', rewarded' * (deeds[-1].reward > 0)}" if deeds else "at the start"
        return f"{state}, in {place}" if place else state


def _outcome(transition: Transition, change: Change, offered: bool) -> str:
    if transition.success:
        return credit.WON
    if transition.terminated:
        return credit.LOST
    if transition.reward > 0:
        return credit.PAID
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
