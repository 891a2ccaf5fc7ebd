"""A vote of precedents, in the terms of the shared step. It is the world, the value rule and the explorer."""

from collections.abc import Callable, Sequence
from functools import cached_property

from aec.agents.general import tuning
from aec.agents.procedures.following import Following
from aec.agents.procedures.votes import Vote
from aec.agents.step import Choice, Estimate, Option, State
from aec.core.records import Example, GraphView, Percept, Recalled, Transition
from aec.memory import AgentMemory

WAYS = {
    "take": 'their next step was "{}"',
    "walk": 'it leads to where they took their next step, "{}"',
    "wait": 'they waited after "{}" until something changed',
    "pause": 'none of them has a step that can be taken after "{}"',
    "search": 'their next step, "{}", needs a thing that is not here',
    "reveal": 'their next step, "{}", needs a thing that is not in sight',
}


class Player:
    """Steps are taken in only when a choice is wanted, so that importing a demonstration costs no votes."""

    def __init__(self, opening: Percept, follow: Callable[[], Following], memory: AgentMemory) -> None:
        self._percept, self._follow, self._memory = opening, follow, memory
        self._unseen: list[Transition] = []
        self._tally: dict[str, tuple[float, list[Vote]]] = {}

    def augment(self) -> State:
        while self._unseen:
            self._following.update(self._unseen.pop(0))
        self._tally = self._following.tally()
        place = " ".join(self._following.search.place) or "an unnamed place"
        return State(self._percept, f"in {place}", [Option(action, action) for action in self._tally])

    def update(self, transition: Transition) -> None:
        self._unseen.append(transition)
        self._percept = transition.percept

    def graph(self) -> GraphView:
        return GraphView()

    def estimate(self, state: State) -> Sequence[Estimate]:
        """The confidence is Laplace's rule over the precedents, of which too few vote for it ever to be sure."""
        pairs = zip(state.options, self._tally.values(), strict=True)
        return [
            Estimate(option, share, share * (len(votes) + 1) / (len(votes) + 2)) for option, (share, votes) in pairs
        ]

    def is_critical(self, state: State, estimates: Sequence[Estimate]) -> bool:
        return False

    def experiment(self, state: State, estimates: Sequence[Estimate], critical: bool) -> None:
        return None

    def explore(self, state: State, estimates: Sequence[Estimate]) -> Choice | None:
        if not estimates:
            return None
        option = estimates[0].option
        ways = [vote.way for vote in self._tally.get(option.action, (0, []))[1]]
        agreed = ways.count("take") + ways.count("wait") >= tuning.FEW
        return Choice(option, "recall" if agreed else "plan" if "walk" in ways else "prior")

    def recalled(self) -> Sequence[Recalled]:
        total = len(self._following.precedents)
        return [
            Recalled(_reason(votes[0]), action, share, f"{len(votes)} of {total} like episodes vote for it")
            for action, (share, votes) in list(self._tally.items())[: tuning.FEW]
        ]

    def examples(self, count: int) -> Sequence[Example]:
        """Those that voted for the best action come first."""
        voters = [vote.precedent for _, votes in self._tally.values() for vote in votes]
        numbers = [one.procedure.number for one in dict.fromkeys(voters + self._following.precedents)][:count]
        stored = self._memory.recordings(numbers)
        return [Example(self._memory.episode_id(number), stored[number]) for number in numbers if number in stored]

    @cached_property
    def _following(self) -> Following:
        return self._follow()


def _reason(vote: Vote) -> str:
    step = vote.step
    return WAYS[vote.way].format(f"{step.head} {f' {step.link} '.join(map(' '.join, step.names))}".strip())
