"""Writes a game's text from its grammar, as TextWorld does, but parses each rule once and copies nothing."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from textworld.envs.pddl import textgen
from textworld.envs.pddl.logic import GameLogic
from textworld.logic import Placeholder, Rule, State, Variable

Binding = Mapping[Placeholder, Variable]

parse_logic = cache(GameLogic)
_parse_query = cache(Rule.parse_conjunctive_query)


@cache
def _parse_symbols(text: str) -> list[Any]:
    return textgen._parse_and_convert(text, rule_name="symbols")


class Writer:
    def __init__(self, logic: GameLogic, state: State, entities: Mapping[str, Any]) -> None:
        self._rules, self._state, self._entities = logic.grammar._rules, state, entities

    def write(self, text: str, binding: Binding) -> str:
        return self._joined(_parse_symbols(text), binding)

    def _joined(self, symbols: list[Any], binding: Binding) -> str:
        return "".join(part for symbol in symbols for part in self._parts(symbol, binding))

    def _parts(self, symbol: Any, binding: Binding) -> list[str]:
        match symbol:
            case textgen.NonterminalSymbol():
                rules = self._rules[str(symbol)]
                return [self._joined(next(r.rhs for r in rules if self._matches(r.condition, binding)), binding)]
            case textgen.ConditionalSymbol():
                return [self._joined([symbol.expression], match) for match in self._matches(symbol.given, binding)]
            case textgen.EvalSymbol():
                variables = {slot.name: self._entities[value.name] for slot, value in binding.items()}
                return list(map(str, symbol.derive({"variables": variables})))
            case textgen.ListSymbol():
                items = textgen.display_list(self._parts(symbol.symbol, binding), {})
                return [self._joined(items, binding)]
        return [str(symbol)]

    def _matches(self, condition: str | None, binding: Binding) -> list[Binding]:
        return list(self._state.all_assignments(_parse_query(condition), binding)) if condition else [binding]
