from collections import deque
from random import Random

import pytest
from doubles import RuleReader

from aec.agents.spatial.motion import infer_motion
from aec.agents.spatial.topics import EFFECT, GOAL
from aec.agents.spatial.tuning import DOUBT_COST
from aec.agents.spatial.vocabulary import Event, Situation, same_word
from aec.envs import make
from aec.language.facts import Scene, Thing
from aec.world.grid.board import board_of
from aec.world.grid.graph import WorldGraph
from aec.world.grid.routes import find_route
from aec.world.grid.view import STILL, Motion, Reach, View

MOVES = (("left", Motion(turn=3)), ("right", Motion(turn=1)), ("on", Motion(forward=1)))


class KnownPhysics:
    reach, straight_walls, slip_cost = Reach(6, 3), True, DOUBT_COST

    all_round, sees_all, headless, moving = False, False, False, frozenset()

    def passable(self, thing):
        return "open" in thing.traits

    def set_in_wall(self, thing):
        return thing.kind == "door"


def walk(level, seed, steps=80):
    """A random walk's views, each with the motion that really led to it."""
    env, rng = make(level), Random(seed)
    text = env.reset(seed=seed)[0]["text"]
    yield env.unwrapped, STILL, View(RuleReader().scene(text))
    for _ in range(steps):
        action, before = rng.choice([0, 1, 2, 2, 2]), tuple(env.unwrapped.agent_pos)
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return
        moved = action < 2 or before != tuple(env.unwrapped.agent_pos)
        yield env.unwrapped, MOVES[action][1] if moved else STILL, View(RuleReader().scene(observation["text"]))


@pytest.mark.parametrize("seed", range(10))
def test_every_thing_and_reported_wall_is_where_the_map_has_it(seed):
    steps = walk("GoToOpen", seed)
    level, _, view = next(steps)
    graph = WorldGraph(KnownPhysics(), view)
    for _, motion, view in steps:
        graph.see(motion, view)
        assert graph.anchored
        for cell, item in graph.items.items():
            forward, right = graph.board.offset(graph.pose, cell)
            real = level.grid.get(*(level.agent_pos + forward * level.dir_vec + right * level.right_vec))
            assert real.type == item.thing.kind
            assert real.color in item.thing.traits


def test_an_inferred_motion_is_nearly_always_the_real_one():
    verdicts = []
    for seed in range(20):
        steps = list(walk("GoToOpen", seed))
        for (_, _, before), (_, motion, after) in zip(steps, steps[1:], strict=False):  # noqa: RUF007
            if before.scene != after.scene and (inferred := infer_motion(before, after, KnownPhysics.reach)):
                verdicts.append(inferred[0] == motion)
    assert len(verdicts) > 700
    assert sum(verdicts) / len(verdicts) > 0.98


def test_a_step_along_a_corridor_is_not_taken_for_turning_round():
    before, after = (View(Scene(walls=frozenset({(ahead, 0), (0, 1), (0, -1)}))) for ahead in (4, 3))
    assert infer_motion(before, after, KnownPhysics.reach)[0] == Motion(forward=1)


def test_finds_its_pose_again_after_a_turn_that_went_the_other_way():
    ahead, left, right = Thing("lamp"), Thing("stool"), Thing("vase")
    graph = WorldGraph(KnownPhysics(), View(Scene({(2, 1): ahead, (0, -2): left, (0, 3): right})))
    graph.see(Motion(turn=3), View(Scene({(1, -2): ahead, (3, 0): right})))
    assert graph.anchored
    assert graph.pose == (graph.start[0], 1)
    assert len(graph.items) == 3


def test_a_known_thing_shows_which_unchecked_steps_met_an_unreported_wall():
    physics, lamp, empty = KnownPhysics(), Thing("lamp"), View(Scene())
    physics.reach = Reach(6, 3, walls=False)
    graph = WorldGraph(physics, View(Scene({(0, 1): lamp})))
    graph.see(Motion(forward=1), empty)
    for _ in range(3):  # Only the first is really made.
        graph.see(Motion(forward=1), empty, checked=False)
    graph.see(Motion(turn=2), View(Scene({(2, -1): lamp})))
    assert graph.board.offset(graph.start, graph.pose[0]) == (2, 0)
    assert graph.walls == 1 << graph.board.cell_at(graph.start, 3, 0)
    assert len(graph.items) == 1


def test_a_long_walk_and_a_far_thing_do_not_leave_the_board():
    view = View(Scene({(500, 0): Thing("tower")}, frozenset({(0, 1)})))
    graph = WorldGraph(KnownPhysics(), view)
    for _ in range(600):
        graph.see(Motion(forward=1), view)
        assert graph.board.inside >> graph.after(Motion(forward=1))[0] & 1


@pytest.mark.parametrize("seed", range(30))
def test_routes_are_as_short_as_a_plain_search_finds(seed):
    rng, board = Random(seed), board_of(64)
    start = (board.centre, rng.randrange(4))
    room = [board.cell_at(start, forward, right) for forward in range(-4, 5) for right in range(-4, 5)]
    floor = {cell for cell in room if rng.random() < 0.75} | {board.centre}
    goal = (rng.choice(sorted(floor)), rng.randrange(4))

    def after(pose, motion):
        return board.cell_at(pose, motion.forward, motion.right), (pose[1] + motion.turn) % 4

    distances, queue = {start: 0}, deque([start])
    while queue:
        pose = queue.popleft()
        for reached in (after(pose, motion) for _, motion in MOVES):
            if reached[0] in floor and reached not in distances:
                distances[reached] = distances[pose] + 1
                queue.append(reached)

    goals = [(heading == goal[1]) << goal[0] for heading in range(4)]
    route = find_route(board, start, goals, MOVES, sum(1 << cell for cell in floor))
    assert (route and route.cost) == distances.get(goal)
    if route:
        assert route.poses[1:] == [
            after(pose, dict(MOVES)[step]) for pose, step in zip(route.poses, route.actions, strict=False)
        ]
        assert (route.poses[0], route.poses[-1]) == (start, goal)


def test_stored_phrases_keep_a_compound_word_whole():
    situation = Situation(Thing("porte", ("fermée", "à clef")), Thing("clef"), sharing=True)
    change = Event("change", ("ouverte",), ("fermée", "à clef"))
    assert EFFECT.read(*EFFECT.write((situation, "use"))) == (situation, "use")
    assert EFFECT.read_outcome(EFFECT.write_outcome(change)) == change
    goal = ("ouvre", Event("change", ("à clef",)))
    assert GOAL.read(*GOAL.write(goal)) == goal


def test_words_match_across_a_short_ending_only():
    assert same_word("vert", "verte")
    assert not same_word("sil", "silo")
    assert not same_word("blue", "blueberry")
