"""Small worlds of places, in other words than any benchmark's."""

from tool_tasks import Screen

GOODS = ["crate", "drum", "sack", "reel", "parcel", "girder"]
MACHINES = {"seal": "press 1", "weigh": "scale 1", "label": "printer 1"}


def depot(rng, *, lists_own_place=False):
    """Every bay is one walk away, and no sentence says where the porter is. Only the delivery pays."""
    bays = [f"{kind} {number}" for kind in ("rack", "pallet") for number in range(1, rng.randint(3, 5))]
    docks = ["lorry 1", "barge 1", "van 1"]
    goods = {f"{kind} {rng.randint(1, 3)}": rng.choice(bays) for kind in GOODS}
    wanted, dock, job = rng.choice(sorted(goods)), rng.choice(docks), rng.choice([None, *MACHINES])
    mission = f"{f'{job} and '.capitalize() if job else 'Just '}load a {wanted[:-2]} onto the {dock[:-2]}."
    here, held, done, text = None, None, set(), "The shift begins."
    while True:
        places = (*bays, *docks, *MACHINES.values())
        actions = [f"walk to {place}" for place in places if place != here or lists_own_place]
        if held and here:
            actions += [f"load {held} onto {here}"]
            actions += [f"{verb} {held} with {here}" for verb, machine in MACHINES.items() if machine == here]
        elif here:
            actions += [f"lift {thing} from {here}" for thing, place in goods.items() if place == here]
        verb, *rest = (yield Screen(mission, text, sorted(actions))).split()
        if verb == "walk":
            here = " ".join(rest[1:])
            text = f"Stock here: {', '.join(thing for thing, place in goods.items() if place == here) or 'none'}."
        elif verb == "lift":
            held, text = " ".join(rest[:2]), "Up it comes."
            del goods[held]
        elif verb == "load":
            if (held, here) == (wanted, dock) and (job is None or (job, held) in done):
                return True
            goods[held], held, text = here, None, "Down it goes."
        else:
            done.add((verb, held))
            text = "The machine hums."


def porter(script):
    """A scripted teacher for `depot`, which knows where everything is and so never searches."""
    state = script.gi_frame.f_locals
    wanted, job = state["wanted"], state["job"]
    if not state["held"]:
        place = state["goods"][wanted]
        action = f"lift {wanted} from {place}"
    elif job and (job, wanted) not in state["done"]:
        place = MACHINES[job]
        action = f"{job} {wanted} with {place}"
    else:
        place = state["dock"]
        action = f"load {wanted} onto {place}"
    return action if state["here"] == place else f"walk to {place}"


TOOLS = {"bond": "resin", "pin": "hammer", "stitch": "needle"}
PARTS = ["strut", "panel", "hinge", "strap", "collar", "flange", "rail", "wedge"]


def workshop(rng):
    """Only the last reply is shown. A card says how to fix each part, and the wrong tool ruins the job."""
    parts = rng.sample(PARTS, 4)
    todo = {part: rng.choice(sorted(TOOLS)) for part in parts[:2]}
    card = "The card reads:\n" + "\n".join(f"{verb} the {part}" for part, verb in todo.items())
    views = {"Yard": "There is an exit to the north.", "Workshop": "There is an exit to the south."}
    here, reward, text = "Yard", 0.0, None
    while True:
        actions = ["go north", "read card"]
        if here == "Workshop":
            fixes = [f"fix {part} with {tool}" for part in parts for tool in TOOLS.values()]
            actions = ["go south", "ring bell", *fixes]
        view = f"-= {here} =-\nYou are in the {here.lower()}. {views[here]}"
        verb, name, *rest = (yield Screen("Finish the job.", text or view, actions, reward)).split()
        reward, text = 0.0, None
        if verb == "go":
            here = "Workshop" if name == "north" else "Yard"
        elif verb == "read":
            text = card
        elif verb == "ring":
            if not todo:
                return True
            text = "Nobody comes."
        else:
            if name in todo and TOOLS[todo.pop(name)] != rest[1]:
                return False
            parts, reward, text = [part for part in parts if part != name], float(f"the {name}" in card), "Done."
