"""A rule that is too broad, because the agent stopped making the mistakes that would narrow it."""

from doubles import HashEncoder

from aec.agents.commands import credit
from aec.agents.commands.cues import cues_of
from aec.agents.commands.experience import Experience
from aec.agents.commands.habits import Cases, discount
from aec.agents.commands.relearning import STREAK, Sceptic
from aec.memory import AgentMemory, Evidence, Identity

FORM = "send to ‹1›"
TEAMS = {"leak": "plumber", "spark": "electrician", "draught": "glazier"}


def situation(fault, team, number=0):
    return f"‹1› is: {team}; a reply: {fault} reported; a reply: flat f{number}"


def flawless_experience():
    memory = AgentMemory(None, Identity("aec-plus", None, HashEncoder.name), HashEncoder())
    cases = [
        Evidence(credit.TOPIC, FORM, situation(fault, team, number), (1.0,), {credit.WON: 1})
        for number in range(20)
        for fault, team in TEAMS.items()
    ]
    memory.commit(frames=60, success=True, truncated=False, evidence=cases)
    return Experience(memory)


def estimate(experience, fault, team):
    text = situation(fault, team, 99)
    return experience.estimate(FORM, text, [cues_of(text.split("; "))])


def forgotten_after_failures(experience, fault, team):
    rule = estimate(experience, fault, team).rule
    nothing = frozenset()
    sceptic, forgotten = Sceptic(experience), []
    for number in range(100, 100 + STREAK):
        text = situation(fault, team, number)
        lost = credit.Trace(FORM, text, rule, 0, credit.LOST, False, nothing, nothing, -1, -1)
        forgotten += sceptic.outdated([lost], [FORM])
    return forgotten


def test_successes_alone_rank_the_names():
    experience = flawless_experience()
    for fault, right in TEAMS.items():
        assert max(TEAMS.values(), key=lambda team: estimate(experience, fault, team).gain) == right


def test_a_number_outside_all_that_succeeded_ranks_lower():
    cases = Cases([[f"a reply: weight {weight}"] for weight in range(20, 50)])
    light, heavy = (discount(cases.habits(range(30)), [cues_of([f"a reply: weight {n}"])]) for n in (33.5, 80))
    assert heavy < light == 1


def test_only_failures_where_it_used_to_win_make_it_forget():
    assert not forgotten_after_failures(flawless_experience(), "leak", "glazier")
    assert forgotten_after_failures(flawless_experience(), "leak", "plumber")
