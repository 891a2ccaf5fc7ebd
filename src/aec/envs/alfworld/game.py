"""One game in play. ALFWorld's own planner keeps the state, and the text is what its own engine gives."""

import re
from pathlib import Path
from typing import Any

import fast_downward
import msgspec
from alfworld.agents.utils.misc import Demangler
from textworld.envs.pddl.logic import Atom
from textworld.generator.game import EntityInfo
from textworld.logic import GameLogic, Placeholder, Proposition, State, Type, Variable

from aec.core.errors import InputError, first_line
from aec.envs.alfworld.grammar import Binding, Writer, parse_logic
from aec.envs.alfworld.translation import translate

TASK = re.compile(r'"Your task is to: (?:[^"\\]|\\.)*"')
FACT = re.compile(r"\(([^():]*)\)")
ENTITY = re.compile(r"\{(\w+)\}")


class GameFile(msgspec.Struct):
    pddl_domain: str
    pddl_problem: str
    grammar: str


class Game:
    """`planner` is a copy of the planner's library, which holds one game at a time."""

    def __init__(self, path: Path, planner: Any) -> None:
        try:
            self._file = file = msgspec.json.decode(path.read_bytes(), type=GameFile)
            (task,) = TASK.findall(file.grammar)
            # Without its task, one game's grammar is every game's.
            self._logic = parse_logic("", TASK.sub('"task"', file.grammar))
            self._translation = translation = translate(file.pddl_domain, file.pddl_problem)
        except (Exception, SystemExit) as error:  # The parsers have many errors, and the translator exits.
            raise InputError(
                f"{path} is not a whole ALFWorld game ({first_line(error)}). Run `alfworld-download --force`."
            ) from error
        self.mission: str = msgspec.json.decode(task)
        self._planner = planner
        planner.load_sas(translation.sas.encode())
        self._state = self._first_state()
        self._entities = _entities(self._state)
        self._writer = Writer(self._logic, self._state, self._entities)
        self._commands: dict[str, str] = {}
        self._operators = self._applicable()
        self.opening = self._writer.write("#look.feedback#", {})

    @property
    def commands(self) -> list[str]:
        return sorted(self._operators)

    @property
    def won(self) -> bool:
        return bool(self._planner.check_goal())

    def play(self, command: str) -> str:
        if (operator := self._operators.get(command)) is None:
            return "Nothing happens."
        effects = (Atom * operator.nb_effect_atoms)()
        self._planner.apply_operator(operator.id, effects)
        for effect in effects:
            fact = effect.get_fact(self._translation.types)
            self._state.remove_fact(fact.negate())
            self._state.add_fact(fact)
        self._operators = self._applicable()
        action, binding = self._read(operator.name)
        return self._writer.write(action.feedback_rule, binding)

    def plan(self) -> list[str]:
        """The planner's commands from the start to the goal. It knows where everything is.

        It is not told of the kinds of object that the goal does not name, which would slow its search for nothing.
        """
        problem = self._file.pddl_problem
        goal = problem.partition("(:goal")[2].lower()
        kinds = (things for predicate, things in self._translation.facts if predicate == "objecttype")
        others = {thing for thing, kind in kinds if f" {kind})" not in goal}
        problem = FACT.sub(lambda fact: fact[0] if others.isdisjoint(fact[1].lower().split()) else "", problem)
        if not self._planner.solve_sas(translate(self._file.pddl_domain, problem, for_search=True).sas.encode(), False):
            return []
        operators = (fast_downward.Operator * self._planner.get_last_plan_length())()
        self._planner.get_last_plan(operators)
        return [self._command(operator.name) for operator in operators]

    def _first_state(self) -> State:
        logic, types = GameLogic(), self._translation.types
        for name, supertypes in self._translation.supertypes.items():
            logic.types.add(Type(name, supertypes))
        atoms = (Atom * self._planner.get_state_size())()
        self._planner.get_state(atoms)
        facts = [atom.get_fact(types) for atom in atoms if not atom.name.startswith("Negated")]
        for predicate, things in self._translation.facts:
            facts.append(Proposition(predicate, [Variable(thing, types[thing]) for thing in things]))
        return State(logic, facts)

    def _applicable(self) -> dict[str, Any]:
        operators = (fast_downward.Operator * self._planner.get_applicable_operators_count())()
        self._planner.get_applicable_operators(operators)
        # Of two operators with one command, the first is played.
        return {self._command(operator.name): operator for operator in reversed(operators)}

    def _command(self, operator: str) -> str:
        if operator not in self._commands:
            action, binding = self._read(operator)
            # A bare entity is written as its id, which the engine then swaps for its name.
            self._commands[operator] = self._writer.write(ENTITY.sub(r"{\1.name}", action.template), binding)
        return self._commands[operator]

    def _read(self, operator: str) -> tuple[Any, Binding]:
        name, *things = operator.split()
        pairs = zip(self._translation.parameters[name], things, strict=False)
        return self._logic.actions[name], {Placeholder(*slot): Variable(thing, slot[1]) for slot, thing in pairs}


def _entities(state: State) -> dict[str, EntityInfo]:
    entities = {thing.name: EntityInfo(thing.name, thing.type) for thing in state.variables}
    demangler = Demangler(game_infos=entities)
    for entity in entities.values():
        entity.name, entity.definite, entity.indefinite = demangler.demangle_alfred_name(entity.id), "the", "a"
    return entities
