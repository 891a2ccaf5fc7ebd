"""Text adventures from TextWorldExpress and TextWorld. They need the extra `adventures`."""

import gymnasium

EXPRESS = {
    "ExpressCoin": "coin",
    "ExpressCooking": "cookingworld",
    "ExpressCommonSense": "twc",
    "ExpressArithmetic": "arithmetic",
    "ExpressSorting": "sorting",
    "ExpressMapReader": "mapreader",
    "ExpressSimonSays": "simonsays",
    "ExpressPeckingOrder": "peckingorder",
}
CHALLENGES = {"TextWorldCoin": "coin", "TextWorldCooking": "cooking", "TextWorldTreasure": "treasure"}


def register() -> None:
    gymnasium.register("aec/TextWorldExpress-v0", f"{__name__}.express:ExpressEnv")
    for name, game in EXPRESS.items():
        gymnasium.register(f"aec/{name}-v0", f"{__name__}.express:ExpressEnv", kwargs={"game": game})
    gymnasium.register("aec/TextWorld-v0", f"{__name__}.textworld:own_games")
    for name, challenge in CHALLENGES.items():
        gymnasium.register(f"aec/{name}-v0", f"{__name__}.textworld:challenge_games", kwargs={"challenge": challenge})
