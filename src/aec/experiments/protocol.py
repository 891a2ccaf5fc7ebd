"""The paper's experiments as runs of a sweep, at full size or at a size for a quick look."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import Struct, structs

from aec.envs.babyai import PAPER_TASKS
from aec.experiments.sweep.plan import Grid, Run, Trial

TRANSFER_TASKS = ("GoToLocal", "PickupLocal")
RETRIEVAL_TASKS = ("GoToLocal", "PickupLocal", "UnlockLocal")
BACKBONE_TASKS = ("GoToLocal", "PickupLocal", "FindObj")
TUNED_TASKS = ("GoToLocal", "PickupDist")
NEIGHBOURS_TASK = "GoToLocal"
CASE_STUDIES = ("PickupDist", "FindObj", "UnlockLocal")

COPY_STUDY = "differentiable"
"""Trains `NETWORKS` on the copy task. It has no environment, so it is not among the sweep's `STUDIES`."""
NETWORKS = ("ntm", "dnc", "lstm")

BASELINES: dict[str, dict[str, Sequence[str]]] = {
    "published": dict.fromkeys(("mfec", "drrn", "em-drrn", "necsa-drrn"), PAPER_TASKS),
    "tuned": {"mfec": PAPER_TASKS, "drrn": TUNED_TASKS, "nec": TUNED_TASKS},
}
WHOLE, RAW = "all parts", "raw states"
ABLATIONS = {WHOLE: {}, "no augmenter": {"augment": False}, "no working memory": {"working_memory": False}}

NEW_WORDS = Trial("new words", env_args={"words": "new"})
EMPTY = Trial("empty memory", empty=True)
ALWAYS = Trial("recall at every step", options={"recogniser": "always"})
NO_RECALL = Trial("outcomes erased", options={"recall": False})
RULES = (
    Trial("never recall", options={"recogniser": "never"}),
    Trial("critical by Definition 1", options={"recogniser": "threshold"}),
    Trial("nearest key on a miss", options={"min_similarity": -1}),
    Trial("kernel of neighbours", options={"rule": "kernel"}),
)
"""Other readings of the paper's rule, which only the agents that follow it have."""
TRANSFER, TRANSFER_NEW = "other task", "other task, new words"

COLD_FRAMES = 500
CHECKPOINTS = (0, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 40_000)
SPARSE_CHECKPOINTS = (1000, 10_000, 25_000, 40_000)
"""For the agents whose evaluation costs more than their training."""


class Size(Struct, frozen=True, kw_only=True):
    name: str
    seeds: int
    frames: int
    episodes: int
    checkpoint_episodes: int
    ablation_frames: int
    baseline_frames: int
    baseline_episodes: int
    glam_frames: int
    glam_episodes: int
    glam_tasks: tuple[str, ...]
    backbones: tuple[str, ...]
    backbone_tasks: tuple[str, ...]
    prompting_episodes: int
    prompting_steps: int | None
    prompting_tasks: tuple[str, ...]
    copy_steps: int | None = None


FULL = Size(
    name="full",
    seeds=3,
    frames=70_000,
    episodes=100,
    checkpoint_episodes=50,
    ablation_frames=10_000,
    baseline_frames=70_000,
    baseline_episodes=100,
    glam_frames=70_000,
    glam_episodes=100,
    glam_tasks=PAPER_TASKS,
    backbones=("135M", "360M", "1.7B"),
    backbone_tasks=BACKBONE_TASKS,
    prompting_episodes=10,
    prompting_steps=None,
    prompting_tasks=BACKBONE_TASKS,
)
QUICK = Size(
    name="quick",
    seeds=1,
    frames=5000,
    episodes=20,
    checkpoint_episodes=10,
    ablation_frames=2000,
    baseline_frames=1000,
    baseline_episodes=10,
    glam_frames=64,
    glam_episodes=1,
    glam_tasks=("GoToLocal",),
    backbones=("135M", "360M"),
    backbone_tasks=("GoToLocal",),
    prompting_episodes=1,
    prompting_steps=4,
    prompting_tasks=("GoToLocal",),
    copy_steps=600,
)


class Server(Struct, frozen=True):
    """The first model plays the paper's agent, ReAct and Tree of Thoughts. Each one is also a backbone."""

    base_url: str
    models: tuple[str, ...]

    def options(self, model: str | None = None) -> dict[str, Any]:
        return {"base_url": self.base_url, "model": model or self.models[0]}


def backbone_models(size: Size) -> list[str]:
    return [f"HuggingFaceTB/SmolLM2-{scale}-Instruct" for scale in size.backbones]


def backbone_variant(model: str) -> str:
    return f"with {model.rpartition('/')[2]}"


def plan(size: Size, seeds: int, studies: Sequence[str], server: Server | None = None) -> list[Run]:
    """The runs of these studies, seed by seed, so that stopping early leaves whole tables with fewer seeds."""
    grids = [structs.replace(grid, seeds=seeds) for name in studies for grid in STUDIES[name](size, server)]
    runs = [run for grid in grids for run in grid.runs()]
    return sorted(runs, key=lambda run: run.seed)


def _grid(agent: str, envs: Sequence[str], frames: int, checkpoints: Sequence[int] = (), **recipe: Any) -> Grid:
    early = tuple(checkpoint for checkpoint in checkpoints if checkpoint < frames)
    return Grid(agents=(agent,), envs=tuple(envs), frames=frames, checkpoints=early, **recipe)


def _episodic_agents(server: Server | None) -> dict[str, dict[str, Any]]:
    return {"aec-plus": {}, "aec-small": {}} | ({"aec": server.options()} if server else {})


def _learning(size: Size, server: Server | None) -> Iterator[Grid]:
    """Table 1 and Figure 2. The same memories serve Table 2, Figures 3 and 4, and the case studies."""
    yield _grid("random", PAPER_TASKS, size.frames, episodes=size.episodes, tests=(NEW_WORDS,))
    for agent, options in _episodic_agents(server).items():
        for task in PAPER_TASKS:
            tests = [NEW_WORDS, EMPTY, NO_RECALL]
            if task in RETRIEVAL_TASKS:
                tests += [ALWAYS, *(RULES if agent == "aec-small" else ())]
            if task in TRANSFER_TASKS:
                others = tuple(other for other in TRANSFER_TASKS if other != task)
                tests += [Trial(TRANSFER, others), Trial(TRANSFER_NEW, others, NEW_WORDS.env_args)]
            yield _grid(
                agent,
                [task],
                size.frames,
                CHECKPOINTS,
                options=options,
                episodes=size.episodes,
                checkpoint_episodes=size.checkpoint_episodes,
                tests=tuple(tests),
                traces=int(task in CASE_STUDIES),
                keep_memory=task == NEIGHBOURS_TASK,
            )


def _baselines(preset: str, size: Size, server: Server | None) -> Iterator[Grid]:
    """The rest of Table 1 and Figure 2."""
    for agent, tasks in BASELINES[preset].items():
        for task in tasks:
            yield _grid(
                agent,
                [task],
                size.baseline_frames,
                SPARSE_CHECKPOINTS,
                variant=preset,
                options={"preset": preset},
                episodes=size.baseline_episodes,
                checkpoint_episodes=size.baseline_episodes // 4,
                tests=(NEW_WORDS,),
                keep_memory=agent == "drrn" and task == NEIGHBOURS_TASK,
            )


def _transfer(size: Size, server: Server | None) -> Iterator[Grid]:
    """Table 2's control: memories keyed by raw states."""
    for agent, options in _episodic_agents(server).items():
        raw = options | {"augment": False}
        yield _grid(
            agent, TRANSFER_TASKS, size.frames, variant=RAW, options=raw, episodes=size.episodes, tests=(NEW_WORDS,)
        )


def _ablations(size: Size, server: Server | None) -> Iterator[Grid]:
    """Figure 5."""
    for agent, options in _episodic_agents(server).items():
        for name, change in ABLATIONS.items():
            yield _grid(
                agent, PAPER_TASKS, size.ablation_frames, variant=name, options=options | change, episodes=size.episodes
            )


def _backbones(size: Size, server: Server | None) -> Iterator[Grid]:
    """Table 3."""
    models = backbone_models(size)
    choices = [(agent, {"model": model}, size.ablation_frames) for model in models for agent in _episodic_agents(None)]
    if server:
        choices += [("aec", server.options(model), size.frames) for model in server.models]
    for agent, options, frames in choices:
        variant = backbone_variant(options["model"])
        yield _grid(agent, size.backbone_tasks, frames, variant=variant, options=options, episodes=size.episodes)


def _prompting(size: Size, server: Server | None) -> Iterator[Grid]:
    """Table 4. These agents learn nothing, so they are only evaluated."""
    for agent in ("react", "tot"):
        if server:
            variant = backbone_variant(server.models[0])
            yield _grid(agent, BACKBONE_TASKS, 0, variant=variant, options=server.options(), episodes=size.episodes)
        else:
            steps = size.prompting_steps
            cap: dict[str, Any] = (
                {"variant": f"at most {steps} steps", "options": {"max_steps": steps}} if steps else {}
            )
            yield _grid(agent, size.prompting_tasks, 0, episodes=size.prompting_episodes, **cap)


def _glam(size: Size, server: Server | None) -> Iterator[Grid]:
    """Table 1's GLAM, which at full size needs a GPU."""
    recipe = {"episodes": size.glam_episodes, "tests": (NEW_WORDS,)}
    yield _grid("glam", size.glam_tasks, size.glam_frames, SPARSE_CHECKPOINTS, **recipe)


def _cold(size: Size, server: Server | None) -> Iterator[Grid]:
    """What a user's first run costs. The other runs share a cache."""
    for agent, options in _episodic_agents(server).items():
        yield _grid(
            agent,
            ["GoToLocal"],
            COLD_FRAMES,
            variant="cold cache",
            options=options,
            episodes=size.episodes,
            cold_cache=True,
        )


STUDIES: dict[str, Callable[[Size, Server | None], Iterator[Grid]]] = {
    "learning": _learning,
    "published": partial(_baselines, "published"),
    "tuned": partial(_baselines, "tuned"),
    "transfer": _transfer,
    "ablations": _ablations,
    "backbones": _backbones,
    "prompting": _prompting,
    "glam": _glam,
    "cold": _cold,
}
