import pytest
from doubles import HashEncoder, RuleReader

import aec


@pytest.fixture
def new_agent():
    """aec-plus with the test doubles in place of its models. tests/cli runs it with the real ones."""
    agents = []

    def new_agent(**settings):
        agents.append(aec.Agent(reader=RuleReader(), encoder=HashEncoder(), **settings))
        return agents[-1]

    yield new_agent
    for agent in agents:
        agent.close()
