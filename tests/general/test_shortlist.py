import gymnasium

import aec
from aec.core.records import Percept, Recording, Transition
from aec.world.commands import CommandWorld

ACTIONS = (*(f"{verb} order {number}" for verb in ("track", "refund") for number in range(2500)), "hang up")


def test_a_long_list_keeps_what_is_mentioned_what_has_won_and_each_verb():
    world = CommandWorld(Percept("See to order 77.", "Order 1234 is its twin.", ACTIONS), {"refund order 5"})
    offered = {option.action for option in world.augment().options}
    assert len(offered) < 200
    assert {"track order 77", "refund order 77", "track order 1234", "refund order 5", "hang up"} <= offered


def test_an_action_that_nothing_mentions_is_learned_from_demonstrations():
    class Desk(gymnasium.Env):
        def reset(self, *, seed=None, options=None):
            return {"mission": f"Caller c{seed} is waiting.", "text": ""}, {"actions": ACTIONS}

        def step(self, action):
            return {"mission": "", "text": ""}, float(action == "refund order 2001"), True, False, {"actions": []}

    won = Transition("refund order 2001", Percept("", "", ()), 1, True, False, True)
    with aec.Agent() as agent:
        agent.learn_from([Recording(Percept(f"Caller c{n} is waiting.", "", ACTIONS), (won,)) for n in range(6)])
        assert aec.evaluate(agent, Desk(), 3).success == 1
