import pytest
from doubles import HashEncoder, RuleReader

import aec


@pytest.fixture
def agent():
    """Makes the default agent, with test doubles for the grid's reader and the encoder."""
    return lambda **options: aec.Agent(reader=RuleReader(), encoder=HashEncoder(), **options)
