"""Episodes recorded with the agent's reasons, for `aec explain` and the report's viewer."""

from threading import local

from msgspec import Struct

from aec.agents.step import ControlledEpisode
from aec.core.contract import Env
from aec.core.loop import Moment, Observer
from aec.core.records import Explanation, GraphView, Source, Transition
from aec.envs.picture import Picture


class TracedStep(Struct, frozen=True):
    text: str
    picture: Picture | None
    explanation: Explanation
    action: str
    source: Source
    reward: float


class Trace(Struct, frozen=True):
    """One episode. `last_text`, `last_picture` and `last_graph` show where it ended."""

    title: str
    mission: str
    steps: tuple[TracedStep, ...]
    last_text: str
    last_picture: Picture | None
    success: bool
    last_graph: GraphView = GraphView()


class Tracer(Observer):
    """Keeps a trace of every episode that it watches."""

    def __init__(self, title: str) -> None:
        self.traces: list[Trace] = []
        self._title = title
        self._lane = local()

    def decided(self, moment: Moment) -> None:
        if moment.index == 0:
            self._lane.mission, self._lane.steps = moment.percept.mission, []
        self._lane.pending = moment, _picture(moment.env), moment.episode.explain()

    def stepped(self, transition: Transition) -> None:
        lane = self._lane
        moment, picture, explanation = lane.pending
        action, source = moment.decision.action, moment.decision.source
        lane.steps.append(TracedStep(moment.percept.text, picture, explanation, action, source, transition.reward))
        if transition.done:
            episode = moment.episode
            graph = episode.roles.world.graph() if isinstance(episode, ControlledEpisode) else GraphView()
            ending = transition.percept.text, _picture(moment.env), transition.success, graph
            self.traces.append(Trace(self._title, lane.mission, tuple(lane.steps), *ending))


def _picture(env: Env) -> Picture | None:
    return env.get_wrapper_attr("grid_picture")() if env.has_wrapper_attr("grid_picture") else None
