"""Reading text into facts: a language model tags the words of each new form of text, and code adds the tags up."""

from functools import cache, partial

from aec.core.settings import DEFAULT_MODEL, Settings
from aec.core.usage import Usage
from aec.language.cache import ReplyCache
from aec.language.reading import distilled
from aec.language.reading.prose import ProseReader
from aec.language.reading.reader import ModelReader
from aec.language.reading.readings import Model, Readings
from aec.language.reading.tags import Genre, examples_digest
from aec.language.runtime.source import Source

__all__ = ["open_prose_reader", "open_reader"]

# Raise it when a change to the code alters what a model answers. A change to the examples is noticed.
METHOD_VERSION = 2


def open_reader(settings: Settings, usage: Usage, readings: bytes | None = None) -> ModelReader:
    """No model is loaded until a text needs one. Given exported `readings`, none ever is, and no cache is used."""
    if readings is not None:
        return ModelReader(distilled.without_model(distilled.unpack(readings)), usage, distilled.ADVICE)
    stored = ReplyCache().texts(_namespace(settings, "sentences", "missions"))
    model = cache(partial(_open_model, settings, stored.name, usage))
    advice = "Try another --model, or make the text say where things are, as in 'a lamp 2 steps ahead'."
    return ModelReader(Readings(stored.load(), model, stored.put), usage, advice)


def open_prose_reader(settings: Settings, usage: Usage, readings: bytes | None = None) -> ProseReader:
    """As `open_reader`, for worlds without a grid."""
    if readings is not None:
        return ProseReader(distilled.unpack(readings).get, cache(distilled.AbsentModel), lambda _: None, usage)
    stored = ReplyCache().texts(_namespace(settings, "prose"))
    return ProseReader(stored.get, cache(partial(_open_model, settings, stored.name, usage)), stored.update, usage)


def _namespace(settings: Settings, *genres: Genre) -> str:
    if settings.base_url:
        from aec.language.chat.server import served_label

        model = served_label(settings.model, settings.base_url, settings.request_fields)
    else:
        model = Source(settings.model or DEFAULT_MODEL, "--model").label
    return f"readings {model} v{METHOD_VERSION}.{examples_digest(*genres)}"


def _open_model(settings: Settings, namespace: str, usage: Usage) -> Model:
    if settings.base_url is None:
        from aec.language.reading.embedded import EmbeddedModel
        from aec.language.runtime.decoder import open_decoder

        return EmbeddedModel(open_decoder(settings.model or DEFAULT_MODEL, settings.device), namespace, usage)
    from aec.language.chat import open_chat
    from aec.language.reading.prompted import PromptedModel

    return PromptedModel(open_chat(settings, usage))
