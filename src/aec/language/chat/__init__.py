"""One model layer for every agent that prompts: a server or an embedded model behind the same `Chat`."""

from aec.core.settings import DEFAULT_MODEL, Settings
from aec.core.usage import Usage
from aec.language.cache import ReplyCache
from aec.language.chat.asking import Chat
from aec.language.chat.embedded import EmbeddedModel
from aec.language.chat.server import Server

__all__ = ["Chat", "open_chat"]


def open_chat(settings: Settings, usage: Usage) -> Chat:
    """The model that the settings name. Nothing is loaded or contacted until a reply is missing from the cache."""
    if settings.base_url is None:
        return Chat(EmbeddedModel(settings.model or DEFAULT_MODEL, settings.device), ReplyCache(), usage)
    server = Server(settings.base_url, settings.model, settings.timeout, extra=settings.request_fields)
    return Chat(server, ReplyCache(), usage)
