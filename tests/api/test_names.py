"""Users import only from `aec`, and their editors know what it has."""

import ast
from dataclasses import fields
from inspect import Parameter, signature
from pathlib import Path
from pkgutil import resolve_name

import pytest

import aec
from aec.agents.plus import Options


def test_type_checkers_see_every_public_name_where_it_is():
    tree = ast.parse(Path(aec.__file__).read_text(encoding="utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module.startswith("aec")]
    assert {alias.asname: node.module for node in imports for alias in node.names} == aec._HOMES


def test_a_prompt_completes_every_public_name():
    assert {"Agent", "evaluate", "make"} <= set(dir(aec))
    assert all(getattr(aec, name).__name__ == name for name in dir(aec))


def test_agent_spells_out_every_setting_and_every_option_of_the_default_agent():
    keywords = {name for name, each in signature(aec.Agent).parameters.items() if each.kind is Parameter.KEYWORD_ONLY}
    declared = {each.name for each in (*fields(aec.Settings), *fields(Options))}
    assert keywords == declared | {"memory", "teacher", "reader"}


def test_only_the_keywords_that_were_given_become_options():
    with aec.Agent(augment=False, max_steps=7) as agent:
        assert (agent.parts.identity.options, agent.parts.settings.max_steps) == ({"augment": False}, 7)
    with pytest.raises(aec.InputError, match="augment"):
        aec.Agent("random", augment=False)


@pytest.mark.parametrize(
    "path",
    [
        "aec.core.checker.check_env",
        "aec.core.settings.Settings",
        "aec.core.usage.Usage",
        "aec.envs.babyai.expert.expert_steps",
        "aec.envs.make",
        "aec.language.chat.open_chat",
        "aec.language.reading.open_reader",
        "aec.memory.recordings.read_recordings",
    ],
)
def test_the_paths_in_the_first_manual_still_work(path):
    assert resolve_name(path) is getattr(aec, path.rpartition(".")[2])
