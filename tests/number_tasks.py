"""Small tasks that turn on numbers. `number_tasks:kiln-v0` names one to `aec`, with this folder on PYTHONPATH."""

import operator
from functools import partial

import gymnasium
from tool_tasks import Screen, Scripted, names, shuffled


def weight(rng, grams):
    return rng.choice([f"{grams} g", f"{grams / 1000:g} kg", f"{grams / 1000:g} kg".replace(".", ",")])


def freight(rng):
    """Six loads in mixed units go aboard heaviest first, and the verdict comes only after the last."""
    grams = sorted(rng.sample(range(150, 9000, 50), 6), reverse=True)
    wanted = [f"stow {weight(rng, g)} of {goods}" for g, goods in zip(grams, names(rng, 6), strict=True)]
    left, done = shuffled(rng, wanted), []
    while left:
        done.append((yield Screen("Stow the cargo so that the boat sits low and steady.", "The crane is free.", left)))
        left = [action for action in left if action != done[-1]]
    return done == wanted


def clinic(rng):
    """Six people are called by how long they have waited. All stay listed, a mistake ends it, and only the end pays."""
    people, minutes = [name.title() for name in names(rng, 6)], sorted(rng.sample(range(15, 300, 15), 6), reverse=True)
    spans = [rng.choice([f"{m} minutes", f"{m / 60:g} hours"]) for m in minutes]
    text = "\n".join(shuffled(rng, [f"{who} came {span} ago." for who, span in zip(people, spans, strict=True)]))
    actions = shuffled(rng, [f"call {who}" for who in people])
    for who in people:
        if (yield Screen("See the patients in a fair order.", text, actions)) != f"call {who}":
            return False
        text = "The doctor is free again."
    return True


def quiz(rng):
    """The mission's wording says which operation is meant, and the other results and near misses are on offer too."""
    small = rng.randint(2, 12)
    large = small * rng.randint(3, 12)
    questions = {
        f"A shed has {large} hens and gains {small}. How many are there?": operator.add,
        f"{small} of {large} guests leave. How many stay?": operator.sub,
        f"What do {small} tickets cost at {large} apiece?": operator.mul,
        f"{large} sweets are shared among {small} children. How many does each get?": operator.floordiv,
    }
    mission = rng.choice(list(questions))
    answers = {operation(large, small) for operation in questions.values()}
    answers |= {answer + rng.choice([-2, -1, 1, 2]) for answer in sorted(answers)}
    action = yield Screen(mission, "", shuffled(rng, [f"answer {number}" for number in sorted(answers)]))
    return action == f"answer {questions[mission](large, small)}"


def till(rng):
    """The change is the difference of two amounts that separate look-ups give."""
    price, paid = rng.randint(2, 40), rng.randint(50, 99)
    amounts = sorted({paid - price, paid + price, *rng.sample(range(5, 99), 3)})
    actions, text = shuffled(rng, ["scan basket", "count cash", *(f"return {n} coins" for n in amounts)]), ""
    while not (action := (yield Screen("Serve the customer.", text, actions))).startswith("return"):
        text = f"The goods come to {price}." if action == "scan basket" else f"You were handed {paid}."
    return action == f"return {paid - price} coins"


def luggage(rng):
    """The bag nearest to a limit on one side of it is wanted, and the side differs between missions."""
    grams = sorted(rng.sample(range(500, 9000, 100), 6))
    cut, side = rng.randint(2, 4), rng.choice(["over", "under"])
    bags = [f"fetch {weight(rng, g)} {name}" for g, name in zip(grams, names(rng, 6), strict=True)]
    mission = f"Bring the bag that is just {side} {weight(rng, grams[cut] - 50)}."
    return (yield Screen(mission, "", shuffled(rng, bags))) == bags[cut - (side == "under")]


def kiln(rng):
    """A reading against the mission's limit decides between two levers, whose names and order change."""
    limit, (hot, cold) = rng.randrange(200, 900, 10), names(rng, 2)
    heat = limit + rng.choice([-1, 1]) * rng.randint(1, 90)
    rules = [
        f"Above {limit} degrees, the thing to pull is {hot}.",
        f"Below {limit} degrees, the thing to pull is {cold}.",
    ]
    mission, actions, text = " ".join(shuffled(rng, rules)), shuffled(rng, [f"pull {hot}", f"pull {cold}", "peek"]), ""
    while (action := (yield Screen(mission, text, actions))) == "peek":
        text = f"The probe shows {heat} degrees."
    return action == f"pull {hot if heat > limit else cold}"


def lock(rng):
    """The water stands for a while. The boat must go in the very step at which the level has moved."""
    level, delay = rng.randint(200, 9000), rng.randint(1, 6)
    for step in range(delay + 1):
        shown = level + (step == delay) * rng.choice([-3, -2, -1, 1, 2, 3])
        if (yield Screen("Take the boat through.", f"Level: {shown} mm", ["wait", "sail"])) == "sail":
            return step == delay
    return False


def auction(rng):
    """A price climbs, and the time to sell is when it first falls."""
    price, peak = rng.randint(10, 500), rng.randint(1, 6)
    for step in range(peak + 1):
        price += rng.randint(1, 9) * (-1 if step == peak else 1)
        if (yield Screen("Sell when the market turns.", f"Copper trades at {price}.", ["hold", "sell"])) == "sell":
            return step == peak
    return False


for task in (freight, clinic, quiz, till, luggage, kiln, lock, auction):
    gymnasium.register(f"{task.__name__}-v0", partial(Scripted, task, limit=12))
