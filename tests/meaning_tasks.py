"""Tasks that no text gives the answer to. Training and testing have different things, so only their meaning helps."""

from functools import partial

import gymnasium
from tool_tasks import Screen, Scripted, shuffled

ALIVE = (
    "dove wolf tulip salmon beetle oak frog horse fern sparrow goat cactus whale moth daisy lizard rabbit willow "
    "owl crab tiger moss turtle pig eagle rose shark ant camel orchid"
)
LIFELESS = (
    "brick spoon kettle ladder pebble lamp wallet hammer pillow coin bottle chair mirror nail bucket violin "
    "candle rope helmet plate anchor pencil drum sofa wrench vase clock shovel towel wheel"
)
HOMES = {
    "fridge": "milk butter yogurt cheese ham cream salmon lettuce eggs bacon sausage tofu",
    "wardrobe": "jacket trousers skirt blouse sweater jeans scarf suit dress cardigan shirt vest",
    "toolbox": "hammer pliers chisel wrench screwdriver drill spanner mallet saw screws clamp nails",
    "bookcase": "novel atlas dictionary biography cookbook textbook anthology memoir thesaurus almanac manual comic",
}
COMPLAINTS = {
    "billing": "charged twice|wrong invoice|overcharged again|refund missing|unexpected fee|payment declined|"
    "bill too high|money taken|price went up|receipt incorrect|card debited|subscription costs more",
    "shipping": "parcel lost|late delivery|courier never came|package damaged|box went astray|shipment delayed|"
    "still not delivered|tracking stuck|mail returned|order never arrived|postman missed me|freight held up",
    "security": "account hacked|password stolen|phishing email|suspicious login|virus found|identity theft|"
    "malware warning|data breach|someone broke in|credentials leaked|ransomware attack|intruder detected",
}


def part(things, new):
    """Every third is kept for the test."""
    return [thing for at, thing in enumerate(things) if (at % 3 == 2) == new]


def census(rng, *, new=False):
    wanted = rng.choice(part(ALIVE.split(), new))
    things = shuffled(rng, [wanted, *rng.sample(part(LIFELESS.split(), new), 3)])
    action = yield Screen("Record the specimen.", f"On show: {', '.join(things)}.", [f"tag {one}" for one in things])
    return action == f"tag {wanted}"


def unpacking(rng, *, new=False):
    home = rng.choice(sorted(HOMES))
    thing = rng.choice(part(HOMES[home].split(), new))
    action = yield Screen("Unpack the crate.", "", shuffled(rng, [f"stow {thing} in {one}" for one in HOMES]))
    return action.endswith(home)


def switchboard(rng, *, new=False):
    team = rng.choice(sorted(COMPLAINTS))
    complaint = rng.choice(part(COMPLAINTS[team].split("|"), new))
    action = yield Screen("Pass the caller on.", f"Caller: {complaint}.", ["red line", "blue line", "green line"])
    return action.split()[0] == {"billing": "red", "shipping": "blue", "security": "green"}[team]


class HeldOut(Scripted):
    """Evaluation, whose seeds are odd, has the new things."""

    def __init__(self, task):
        super().__init__(task)
        self.task = task

    def reset(self, *, seed=None, options=None):
        self.script = partial(self.task, new=bool(seed % 2))
        return super().reset(seed=seed)


for task in (census, unpacking, switchboard):
    gymnasium.register(f"{task.__name__}-v0", partial(HeldOut, task))
