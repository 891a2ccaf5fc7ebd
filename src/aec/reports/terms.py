"""The words that a report uses without their everyday meaning."""

from collections.abc import Sequence

from aec.experiments import protocol
from aec.experiments.sweep.results import Record

_ALWAYS = {
    "frame": "One step of an environment.",
    "seed": "One training run, with its own random choices.",
    "success": "The share of episodes that reached their goal. Tests learn nothing.",
}
# By the agent, variant or test that has the name.
_NAMED = {
    "aec": "The paper's agent, which prompts a large model at every step.",
    "aec-small": "The paper's memory and rule, with a small model's readings and code in place of its prompts.",
    "aec-plus": "Our extension of the paper's agent, and the default.",
    "published": "A baseline with the settings of its own authors' code. The paper does not say which it used.",
    "tuned": "A baseline with settings that we chose for these tasks.",
    protocol.NO_RECALL.name: (
        "A trained agent, tested with its remembered outcomes hidden. It keeps what it learned about moving."
    ),
    protocol.EMPTY.name: "The agent before any training.",
    protocol.NEW_WORDS.name: "A test with objects and colours whose names training never met: the paper's new objects.",
    protocol.RAW: "A memory keyed by the text as it came, with no abstraction.",
}


def terms_in(records: Sequence[Record]) -> dict[str, str]:
    runs = [record.run for record in records]
    names = {name for run in runs for name in (run.agent, run.variant, *(trial.name for trial in run.tests))}
    return _ALWAYS | {term: meaning for term, meaning in _NAMED.items() if term in names}
