"""Web pages in Chromium. MiniWoB++ needs the extra `web`, and takes --env-arg task=NAME."""

import gymnasium


def register() -> None:
    gymnasium.register("aec/MiniWoB-v0", f"{__name__}.miniwob:MiniWoBEnv")
    gymnasium.register("aec/WebPage-v0", f"{__name__}.page:PageEnv")
