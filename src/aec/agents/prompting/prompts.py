"""Prompt templates, and the options of every agent that fills them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from aec.core.errors import InputError, unknown
from aec.core.settings import Settings, setting

SERVER_LANES = 16
BUILT_IN = Path(__file__).with_name("templates")

_EVERYWHERE = ("description", "mission", "observation", "actions", "history")
VARIABLES = {
    "augmenter": _EVERYWHERE,
    "graph": ("description", "graph", "previous", "action", "observation"),
    "recogniser": (*_EVERYWHERE, "abstraction"),
    "explorer": (*_EVERYWHERE, "graph"),
    "react": _EVERYWHERE,
    "propose": (*_EVERYWHERE, "plan"),
    "rate": (*_EVERYWHERE, "plan"),
}
"""Each role, with what its template `<role>.jinja` may use."""


@dataclass(frozen=True)
class PromptOptions:
    prompts: str | None = setting(None, "A folder of templates that replace the built-in ones of the same name.")
    history: int = setting(2, "How many earlier steps a prompt shows.")
    temperature: float = setting(1.0, "For choosing actions. Roles that only read or judge always use 0.")

    def __post_init__(self) -> None:
        if self.history < 0 or not 0 <= self.temperature <= 2:
            raise InputError("history must be at least 0, and temperature from 0 to 2.")
        if self.prompts is not None:
            # The memory file records this, and may be opened from another folder.
            object.__setattr__(self, "prompts", str(Path(self.prompts).expanduser().absolute()))


def lanes_for(settings: Settings) -> int:
    """A server is kept busy by many episodes at once. An embedded model answers one prompt at a time."""
    return settings.parallel or (SERVER_LANES if settings.base_url else 1)


class Prompts:
    """All are loaded and checked at once, so that a mistake is refused before the first model call."""

    def __init__(self, folder: str | None = None) -> None:
        self._paths = {role: BUILT_IN / f"{role}.jinja" for role in VARIABLES} | _replacements(folder)
        jinja = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        self._templates = {role: _load(jinja, path, VARIABLES[role]) for role, path in self._paths.items()}

    def render(self, role: str, **values: Any) -> str:
        try:
            return self._templates[role].render(values).strip()
        except (TemplateError, TypeError) as error:
            raise InputError(f"The template {self._paths[role]} cannot be filled: {error}.") from error


def _replacements(folder: str | None) -> dict[str, Path]:
    if folder is None:
        return {}
    paths = {path.stem: path for path in sorted(Path(folder).glob("[!.]*.jinja"))}
    if not paths:
        raise InputError(f"There is no .jinja file in {folder}. Copy the templates to change from {BUILT_IN}.")
    for role in paths:
        if role not in VARIABLES:
            raise unknown("template", f"{role}.jinja", (f"{role}.jinja" for role in VARIABLES))
    return paths


def _load(jinja: SandboxedEnvironment, path: Path, variables: tuple[str, ...]) -> Template:
    try:
        source = path.read_text(encoding="utf-8-sig")
        used, template = meta.find_undeclared_variables(jinja.parse(source)), jinja.from_string(source)
    except TemplateSyntaxError as error:
        raise InputError(f"The template {path} has a mistake on line {error.lineno}: {error.message}") from error
    except (OSError, UnicodeError) as error:
        raise InputError(f"The template {path} cannot be read ({error}). Save it as UTF-8 text.") from error
    if not source.strip() or "\0" in source:
        raise InputError(f"The template {path} is empty or is not UTF-8 text.")
    if strangers := used.difference(variables):
        raise unknown(f"variable in {path}:", min(strangers), variables)
    return template
