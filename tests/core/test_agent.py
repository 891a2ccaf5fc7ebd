import pytest
from doubles import HashEncoder, RuleReader
from episodes import played

import aec
from aec.envs import make
from aec.memory import AgentMemory, Identity


def doubled(**settings):
    return aec.Agent(reader=RuleReader(), encoder=HashEncoder(), **settings)


@pytest.mark.parametrize("tell_env", [False, True])
def test_learns_in_a_loop_that_the_user_owns(tmp_path, tell_env):
    env = make("UnlockLocal")
    with doubled(memory=tmp_path / "m.db") as agent:
        for seed in range(10):
            agent.begin(*env.reset(seed=seed), env=env if tell_env else None)
            done = False
            while not done:
                action = agent.act()
                assert isinstance(action, int if tell_env else str)
                reply = env.step(int(action))
                agent.observe(*reply)
                done = reply[2] or reply[3]
    assert aec.evaluate(doubled(memory=tmp_path / "m.db"), env, episodes=10).success == 1


def test_step_methods_out_of_order_say_what_comes_first():
    agent, env = doubled(), make("GoToLocal")
    with pytest.raises(aec.InputError, match="begin"):
        agent.act()
    agent.begin(*env.reset(seed=0))
    with pytest.raises(aec.InputError, match="act"):
        agent.observe(*env.step(0))


def test_asking_twice_gives_the_same_action_even_if_its_name_is_empty():
    agent = aec.Agent("random")
    for _ in range(20):
        agent.begin({"mission": "", "text": ""}, {"actions": ["", "wait"]})
        assert agent.act() == agent.act()


def test_a_reopened_agent_acts_as_the_one_that_learned(tmp_path):
    with doubled(memory=tmp_path / "m.db") as agent:
        agent.learn(["FindObj", "PutNextLocal"], frames=800)
        before = aec.evaluate(agent, "MiniBossLevel", episodes=10).outcomes
    assert aec.evaluate(doubled(memory=tmp_path / "m.db"), "MiniBossLevel", episodes=10).outcomes == before


def test_evaluation_learns_nothing():
    agent = doubled()
    agent.learn("GoToLocal", frames=100)
    first, second = (aec.evaluate(agent, "UnlockLocal", episodes=3).outcomes for _ in range(2))
    assert first == second


def test_a_file_keeps_its_agent_and_options(tmp_path):
    with doubled(memory=tmp_path / "m.db", working_memory=False) as agent:
        agent.learn("GoToLocal", frames=30)
    assert doubled(memory=tmp_path / "m.db").parts.identity.options == {"working_memory": False}
    with pytest.raises(aec.InputError, match="belongs to the agent aec-plus"):
        aec.Agent("random", memory=tmp_path / "m.db")


def test_a_file_cannot_choose_what_code_is_imported(tmp_path):
    identity = Identity("aec-plus", None, HashEncoder.name, {"explorer": "somebody_elses:Explorer"})
    memory = AgentMemory(tmp_path / "m.db", identity, HashEncoder())
    memory.commit(played())
    memory.close()
    with pytest.raises(aec.InputError, match="pass explorer=somebody_elses:Explorer again"):
        doubled(memory=tmp_path / "m.db")


def test_a_model_that_ran_on_a_server_is_not_downloaded_unasked(tmp_path):
    memory = AgentMemory(
        tmp_path / "m.db", Identity("aec", "Huge/Model-32B", HashEncoder.name, served=True), HashEncoder()
    )
    memory.commit(played())
    memory.close()
    with pytest.raises(aec.InputError, match="Give its --base-url"):
        aec.Agent(memory=tmp_path / "m.db")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"agent": "aec+"}, "Valid: aec-plus"),
        ({"working_memry": False}, "Did you mean 'working_memory'"),
        ({"recogniser": "sometimes"}, "recogniser"),
        ({"max_steps": 0}, "at least 1"),
        ({"memory": "no/such/folder/m.db"}, "does not exist"),
    ],
)
def test_wrong_settings_are_refused(settings, complaint):
    with pytest.raises(aec.InputError, match=complaint):
        aec.Agent(**settings)
