"""Small environments of the kinds that users bring. Each is a generator of screens that is sent actions."""

import json
import random
from typing import NamedTuple

import gymnasium

from aec.core.contract import TextEnv
from aec.core.records import Recording
from aec.core.tools import read_action

SYLLABLES = ["ka", "lo", "mi", "ren", "tu", "vas", "do", "pel", "shi", "nor", "bea", "zu"]


class Screen(NamedTuple):
    mission: str
    text: str
    actions: list[str]
    reward: float = 0.0


class Scripted(gymnasium.Env):
    """The generator returns whether the episode succeeded."""

    def __init__(self, script, limit=8, discrete=0):
        self.script, self.limit, self.discrete = script, limit, discrete
        self.action_space = gymnasium.spaces.Discrete(discrete) if discrete else gymnasium.spaces.Text(99)

    def reset(self, *, seed=None, options=None):
        self.game, self.steps = self.script(random.Random(seed)), 0
        self.screen = next(self.game)
        return self.shown()

    def step(self, action):
        self.steps += 1
        try:
            self.screen = self.game.send(self.screen.actions[action] if self.discrete else action)
        except StopIteration as end:
            return self.shown()[0], float(end.value), True, False, {"actions": [], "success": end.value}
        observation, info = self.shown()
        return observation, self.screen.reward, False, self.steps >= self.limit, {**info, "success": False}

    def shown(self):
        return {"mission": self.screen.mission, "text": self.screen.text}, {"actions": self.screen.actions}


def names(rng, count):
    found = set()
    while len(found) < count:
        found.add("".join(rng.choices(SYLLABLES, k=3)))
    return rng.sample(sorted(found), count)


def shuffled(rng, items):
    return rng.sample(items, len(items))


def triage(rng, teams=("hardware", "billing", "security", "network")):
    """A word in a reply decides the last word of the command. Only the latest reply is shown."""
    tickets, (caller,) = rng.sample(range(1000, 9999), 3), names(rng, 1)
    kinds = {ticket: rng.randrange(4) for ticket in tickets}
    symptoms = ["a cracked screen", "a double charge", "a stolen password", "no signal"]
    actions = [f"view ticket {ticket}" for ticket in tickets] + [f"route to {team}" for team in teams] + ["help"]
    actions, text = shuffled(rng, actions), ""
    while True:
        action = yield Screen(f"{caller.title()} rang about ticket {tickets[0]}.", text, actions)
        if action.startswith("route"):
            return action.endswith(teams[kinds[tickets[0]]])
        if action == "help":
            text = "View a ticket, then route it."
        else:
            text = f"Ticket {action[-4:]} reports {symptoms[kinds[int(action[-4:])]]}. Age: {rng.randint(1, 40)} days."


def directory(rng):
    """Two look-ups in a chain, written as function calls with lower-case names."""
    people, managers = names(rng, 3), names(rng, 3)
    phones = rng.sample(range(100, 999), 6)
    book = dict(zip(people + managers, phones, strict=True))
    actions = [f"get_manager(name={who})" for who in people] + [f"get_phone(name={who})" for who in book]
    actions, text = shuffled(rng, actions + [f"dial(number={phone})" for phone in phones]), "Ready."
    while True:
        action = yield Screen(f"Call the manager of {people[0]}", text, actions)
        value = action[:-1].partition("=")[2]
        if action.startswith("dial"):
            return int(value) == book[managers[0]]
        answer = managers[people.index(value)] if action.startswith("get_manager") else book[value]
        text = f'{{"result": "{answer}"}}'


def lockers(rng):
    """One reply lists several records, and the right one shares a name with the mission."""
    guests, numbers = [name.title() for name in names(rng, 4)], rng.sample(range(10, 99), 4)
    actions = shuffled(rng, ["list bookings", "check weather", *(f"unlock {number}" for number in numbers)])
    text = "You are at the front desk."
    while True:
        action = yield Screen(f"Fetch the luggage of {guests[0]}.", text, actions)
        if action.startswith("unlock"):
            return action == f"unlock {numbers[0]}"
        records = shuffled(rng, [f"{guest} has locker {n}" for guest, n in zip(guests, numbers, strict=True)])
        text = ", ".join(records) + "." if action == "list bookings" else f"It is {rng.randint(10, 99)} degrees."


def loans(rng):
    """Two facts, one of them a number, decide among three commands, and a silent step must come first."""
    (client,), score, flagged = names(rng, 1), rng.randint(300, 850), rng.random() < 0.3
    client, signed_in, log = client.title(), False, []
    verbs = ["approve", "decline", "report", "score", "screen"]
    while True:
        action = yield Screen(
            f"Decide on {client}'s loan.", "\n".join(log), ["sign in", *(f"{v} {client}" for v in verbs)]
        )
        verb = action.split()[0]
        if verb in verbs[:3]:
            return signed_in and verb == ("report" if flagged else "approve" if score >= 600 else "decline")
        signed_in |= verb == "sign"
        log.append(
            {
                "sign": "OK.",
                "score": f"Credit score: {score}.",
                "screen": f"Watch list: {'hit' if flagged else 'clear'}.",
            }[verb]
        )


def signals(rng, meanings=("stop", "slow", "proceed")):
    """One step, chosen by a word in the text."""
    colour = rng.randrange(3)
    lamp = ["red", "amber", "green"][colour]
    text = f"Train {rng.randint(1, 999)} nears {names(rng, 1)[0].title()}. The lamp is {lamp}."
    return (yield Screen("Obey the lamp.", text, ["stop", "slow", "proceed"])) == meanings[colour]


def echo(rng):
    """One step, in which the commands are names that never recur."""
    offered = names(rng, 4)
    word = rng.choice(offered)
    return (yield Screen("Repeat the word.", f"The word is {word}.", offered)) == word


def combination(rng):
    """No text at all: three buttons in the right order."""
    for wanted in ["two", "two", "one"]:
        if (yield Screen("Open the safe.", "", ["one", "two", "three"])) != wanted:
            return False
    return True


def corridor(rng):
    """The same command many times over, with a cost for each step."""
    at = 0
    while at < 7:
        action = yield Screen("Reach the end.", f"Position {at}.", ["left", "right", "wait"], -0.01)
        at = max(at + {"left": -1, "right": 1, "wait": 0}[action], 0)
    return True


def menus(rng):
    """Screens with their own commands. The mission's setting is always on the same screen."""
    screens = {"sound": ["volume", "ringtone"], "display": ["brightness", "font"], "network": ["wifi", "roaming"]}
    wanted, screen = rng.choice([item for items in screens.values() for item in items]), None
    while True:
        actions = (
            [f"enter {name}" for name in screens]
            if screen is None
            else [*(f"toggle {i}" for i in screens[screen]), "back"]
        )
        action = yield Screen(f"Change the {wanted} setting.", f"Screen: {(screen or 'home').title()}", actions)
        if action.startswith("toggle"):
            return action == f"toggle {wanted}"
        screen = None if action == "back" else action.split()[1]


def quiz(rng):
    """One long episode of paid questions, which is won by twenty right answers in a row."""
    streak, reward = 0, 0.0
    while streak < 20:
        warm = rng.random() < 0.5
        action = yield Screen(
            "Dress for the day.", f"It is {'hot' if warm else 'icy'}.", ["shorts", "coat", "cape"], reward
        )
        reward = 1.0 if action == ("shorts" if warm else "coat") else -1.0
        streak = streak + 1 if reward > 0 else 0
    return True


def cheapest(rng):
    """The right command goes with the lowest of several numbers."""
    fares = dict(zip((f"BA{n}" for n in rng.sample(range(100, 999), 3)), rng.sample(range(50, 900), 3), strict=True))
    text = ""
    while True:
        action = yield Screen("Book the cheapest flight.", text, ["search flights", *(f"book {f}" for f in fares)])
        if action.startswith("book"):
            return action == f"book {min(fares, key=fares.get)}"
        text = "\n".join(f"{flight} costs {fare} pounds." for flight, fare in fares.items())


def tower(rng):
    """Places: a ladder of rooms, with a bell in one of them."""
    rooms = names(rng, 6)
    at, bell = rng.randrange(6), rng.randrange(6)
    while True:
        actions = ["hum", *["climb up"] * (at < 5), *["climb down"] * (at > 0), *["ring bell"] * (at == bell)]
        action = yield Screen("Ring the bell.", f"You are in the {rooms[at]} room. It is quiet.", actions)
        if action == "ring bell":
            return True
        at += {"climb up": 1, "climb down": -1, "hum": 0}[action]


def incident(rng):
    """A wrong fix shows no effect, and only fails the task when a later command closes it."""
    (service,), cause = names(rng, 1), rng.randrange(3)
    fixes, causes = ["restart", "revert", "scale"], ["a stuck worker", "a bad release", "heavy traffic"]
    actions = shuffled(
        rng, [f"inspect {service}", *(f"{fix} {service}" for fix in fixes), "read news", "close incident"]
    )
    text, applied = "", []
    while True:
        verb = (yield Screen(f"Fix the service {service}.", text, actions)).split()[0]
        if verb == "close":
            return applied == [fixes[cause]]
        applied += [verb] * (verb in fixes)
        text = {"inspect": f"The cause is {causes[cause]}.", "read": "Nothing new."}.get(verb, "Done.")


def invitations(rng):
    """A closing command needs each of the names that a reply listed, and no other."""
    people, (project,) = [name.title() for name in names(rng, 5)], names(rng, 1)
    team, invited, text = rng.sample(people, rng.randint(1, 3)), set(), ""
    actions = shuffled(rng, [f"members of {project}", *(f"invite {who}" for who in people), "send invitations"])
    while True:
        verb, *_, name = (yield Screen(f"Invite the team of {project}.", text, actions)).split()
        if verb == "send":
            return invited == set(team)
        invited |= {name} if verb == "invite" else set()
        text = "OK." if verb == "invite" else f"Members: {', '.join(team)}."


def hosts(rng):
    """Any of several commands lists the next ones, but only one of them leads to a win."""
    machines, files, (app,) = names(rng, 3), [f"{name}.log" for name in names(rng, 3)], names(rng, 1)
    host, text = None, "Ready."
    while True:
        outside = [f"locate {app}", *(f"ssh {machine}" for machine in machines)]
        actions = ["du", "exit", *(f"rm {file}" for file in files)] if host else outside
        verb, _, name = (yield Screen(f"Free disk space for {app}.", text, sorted(actions))).partition(" ")
        if verb == "rm":
            return (host, name) == (machines[0], files[0])
        host = {"ssh": name, "exit": None}.get(verb, host)
        text = {"du": f"Largest file: {files[0]}", "locate": f"{app} runs on {machines[0]}."}.get(verb, "OK.")


HOMES = {
    "tool chest": ["hammer", "wrench", "screwdriver", "chisel"],
    "fruit bowl": ["banana", "pear", "peach", "mango"],
    "stable": ["pony", "mare", "donkey", "stallion"],
    "garage": ["sedan", "van", "truck", "jeep"],
    "piano room": ["violin", "cello", "flute", "viola"],
    "jewel case": ["necklace", "ring", "brooch", "bracelet"],
}


def tidying(rng, things=slice(3)):
    """Two places. Nothing says where a thing belongs, and a wrong try must be undone."""
    home = rng.choice(sorted(HOMES))
    thing, spots = rng.choice(HOMES[home][things]), shuffled(rng, sorted(HOMES))
    rooms, room, where, reward = {"hall": spots[:3], "attic": spots[3:]}, "hall", "hall", 0.0
    while True:
        actions = ["climb up" if room == "hall" else "climb down"]
        actions += [f"stow {thing} in {spot}" for spot in rooms[room]] if where is None else []
        actions += [f"lift {thing}"] * (where == room)
        seen = " ".join(f"You see a {name}." for name in rooms[room] + [thing] * (where == room))
        action = yield Screen("Tidy up.", f"You are in the {room}. {seen}", actions, reward)
        verb = action.split()[0]
        if verb == "stow" and action.endswith(home):
            return True
        room = {"climb up": "attic", "climb down": "hall"}.get(action, room)
        where, reward = {"stow": (room, -0.25), "lift": (None, 0.25)}.get(verb, (where, 0.0))


def invoices(rng):
    """Indented JSON, in which one field picks out a record, far from its name."""
    ids = [f"INV-{number}" for number in rng.sample(range(1000, 9999), 4)]
    records = [{"id": id, "sum": rng.randint(5, 900), "vat": 20, "kind": "sale", "paid": id != ids[0]} for id in ids]
    actions, text = shuffled(rng, ["list_invoices()", *(f"send_reminder('{id}')" for id in ids)]), ""
    while (action := (yield Screen("Chase the open invoice.", text, actions))) == "list_invoices()":
        text = json.dumps({"invoices": shuffled(rng, records)}, indent=2)
    return ids[0] in action


def quotes(rng):
    """A program's subcommands, and a table whose middle column decides."""
    prices = dict(zip(map(str.title, names(rng, 4)), rng.sample(range(10, 99), 4), strict=True))
    actions, text = ["post quote", *(f"post book {carrier}" for carrier in prices)], ""
    while (action := (yield Screen("Book the cheapest carrier.", text, actions))) == "post quote":
        text = "\n".join(f"{name} Ltd, {price} euros, {rng.randint(1, 9)} days" for name, price in prices.items())
    return action.endswith(min(prices, key=prices.get))


def cloakroom(rng):
    """Prose that could pass for offsets on a grid."""
    guests, lockers = [name.title() for name in names(rng, 4)], rng.sample(range(10, 99), 4)
    actions, text = shuffled(rng, ["read ledger", *(f"open locker {number}" for number in lockers)]), ""
    while (action := (yield Screen(f"Serve {guests[0]}.", text, actions))) == "read ledger":
        text = " ".join(
            shuffled(rng, [f"{g} left a coat in locker {n}." for g, n in zip(guests, lockers, strict=True)])
        )
    return action.endswith(str(lockers[0]))


def registers(rng):
    """Two whole lists, which must be joined."""
    pupils, teachers = ([name.title() for name in names(rng, 4)] for _ in range(2))
    classes = [f"C{number}" for number in rng.sample(range(10, 99), 4)]
    lists = {
        "read register": [f"{pupil} is in {room}." for pupil, room in zip(pupils, classes, strict=True)],
        "read rota": [f"Mrs. {teacher}son takes {room}." for teacher, room in zip(teachers, classes, strict=True)],
    }
    actions, text = shuffled(rng, [*lists, *(f"ring {teacher}son" for teacher in teachers)]), ""
    while (action := (yield Screen(f"Ring the teacher of {pupils[0]}.", text, actions))) in lists:
        text = " ".join(shuffled(rng, lists[action]))
    return action == f"ring {teachers[0]}son"


def tenders(rng):
    """Numbers from separate replies, which must be compared."""
    bids = dict(zip(map(str.title, names(rng, 3)), rng.sample(range(10, 999), 3), strict=True))
    actions, text = [f"{verb} {firm}" for verb in ("ask", "hire") for firm in bids], ""
    while (action := (yield Screen("Hire the cheapest firm.", text, actions))).startswith("ask"):
        text = f"They would charge {bids[action[4:]]} euros."
    return action.endswith(min(bids, key=bids.get))


class Paid(Scripted):
    """The generator returns the last reward, and success is left to the contract."""

    def step(self, action):
        observation, reward, terminated, truncated, _ = super().step(action)
        return observation, reward, terminated, truncated, {"actions": self.screen.actions}


def forms(rng):
    """A list of commands that grows, with new names each time."""
    (form, *others), fields, (value,) = names(rng, 3), names(rng, 2), names(rng, 1)
    actions, done, text = [f"open {name}" for name in shuffled(rng, [form, *others])], [], "Three forms wait."
    wanted = [f"open {form}", f"fill {fields[0]} with {value}", f"submit {form}", "done"]
    offered = [[f"fill {field} with {word}" for field in fields for word in (value, others[0])], [wanted[2]], ["done"]]
    while done[-1:] != ["done"]:
        done.append((yield Screen(f"Put {value} in {fields[0]} of form {form}.", text, shuffled(rng, actions))))
        actions, text = actions + (offered.pop(0) if offered else []), "OK."
    return done == wanted


def wishes(rng, wordings=(("I want {} on", "on"), ("I do not want {} on", "off"))):
    """The wording of the mission decides."""
    (thing,), (wording, way) = names(rng, 1), rng.choice(wordings)
    return (yield Screen(wording.format(thing), "", [f"enable {thing}", f"disable {thing}"])) == (
        f"{'en' if way == 'on' else 'dis'}able {thing}"
    )


def recorded(env, teacher, count, seed=0):
    """Episodes played by a scripted teacher, which is given each observation and its info."""
    text_env, recordings = TextEnv(env), []
    for number in range(count):
        first, steps = text_env.reset(2 * (number + 1000 * seed)), []
        while not (steps and steps[-1].done):
            action = teacher(text_env.observation, text_env.info)
            steps.append(text_env.step(read_action(action, text_env.percept, listed=False)))
        recordings.append(Recording(first, tuple(steps)))
    return recordings
