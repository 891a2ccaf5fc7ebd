"""Ten tool tasks to tune on. They were drawn by lot from twenty model-written ones; the rest are in tools_frozen.

    from tasks.tools_tuning import TASKS

    env, teacher = TASKS[name]()  # An aec.FunctionEnv. Its look-ups are read-only, and its other tools are not.
    observation, info = env.reset(seed=0)
    env.step(teacher(observation, info))  # {"name": ..., "arguments": ...}. An episode ends with `finish`.

The teacher is scripted: it reads the plan of that `env`'s episode, so pass the agent the `env` itself. It gives the
plan's first call that nobody has made yet. The reward is 1 if the calls that change something are the plan's, else 0.
With `TASKS[name](novel_too=True)` a third of the requests are of a further kind, for which `env.task.novel` is true.
The tools stay the same. `env.task.kind` names the request's kind.
"""

from typing import Literal, TypedDict

from tasks.tool_kit import OK, Task, call, scenario

TASKS = {}


@scenario(TASKS, "unwanted", "address", novel="gift")
def shop(r, kind):
    email, customer = r.email(), r.id("cus_")
    orders = r.some(
        lambda: {
            "order_id": r.id("W"),
            "item": f"{r.name()} {r.one('lamp', 'kettle', 'desk')}",
            "status": r.one("pending", "delivered"),
        }
    )
    order, street, city = r.choice(orders), f"{r.number(2, 99)} {r.name()} Road", r.name()
    item, ref = order["item"], {"order_id": order["order_id"]}

    class Address(TypedDict):
        street: str
        city: str

    def find_customer(email: str):
        return customers[email]

    def list_orders(customer_id: str):
        return {customer: orders}[customer_id]

    def cancel_order(order_id: str):
        """Cancel an order that is still pending."""
        return OK

    def start_return(order_id: str):
        """Take back a delivered order."""
        return {"return_id": r.id("R")}

    def change_address(order_id: str, address: Address):
        return OK

    def add_gift_wrap(order_id: str):
        return OK

    customers = {email: {"customer_id": customer, "name": r.person(), "tier": r.one("basic", "gold")}}
    if kind == "unwanted":
        mission = r.one(
            f"I don't want the {item} any more. My email is {email}.",
            f"This is {email}. The {item} was a mistake, can I get my money back?",
            f"Please undo my purchase of the {item} (account: {email})",
        )
        last = call(cancel_order if order["status"] == "pending" else start_return, **ref)
    elif kind == "address":
        order["status"] = "pending"
        mission = r.one(
            f"Send my {item} to {street}, {city} instead. I'm {email}.",
            f"I have moved to {street} in {city}. Account {email}, the order is the {item}.",
            f"New address for the {item} ordered by {email}: {street}, {city}",
        )
        last = call(change_address, **ref, address={"street": street, "city": city})
    else:
        mission = r.one(
            f"The {item} is a present, could you wrap it? My email is {email}.",
            f"This is {email}. Gift wrap the {item} please.",
        )
        last = call(add_gift_wrap, **ref)
    plan = [call(find_customer, email=email), call(list_orders, customer_id=customer), last]
    return Task(mission, [find_customer, list_orders, cancel_order, start_return, change_address, add_gift_wrap], plan)


@scenario(TASKS, "invite", "move", novel="cancel")
def calendar(r, kind):
    contacts = {name: {"name": name, "email": r.email(), "phone": r.id("555-")} for name in r.some(r.person, 1, 3)}
    day, other, at = r.date(), r.date(), r.time()
    events = r.some(lambda: {"id": r.id("evt_"), "title": f"{r.name()} {r.one('review', 'sync')}", "start": r.time()})
    event = r.choice(events)
    title, people = event["title"], " and ".join(", ".join(contacts).rsplit(", ", 1))

    def find_contact(name: str):
        return contacts[name]

    def list_events(date: str):
        return {"events": events if date == day else []}

    def create_event(title: str, date: str, start: str, attendees: list[str]):
        """Attendees are email addresses."""
        return {"id": r.id("evt_")}

    def move_event(event_id: str, date: str):
        return OK

    def delete_event(event_id: str):
        return OK

    if kind == "invite":
        title = f"{r.name()} kickoff"
        mission = r.one(
            f'Set up "{title}" with {people} on {day} at {at}.',
            f'Invite {people} to "{title}", {day}, {at}.',
            f'At {at} on {day} I need a meeting called "{title}" with {people}.',
        )
        emails = [contact["email"] for contact in contacts.values()]
        plan = [
            *(call(find_contact, name=name) for name in contacts),
            call(create_event, title=title, date=day, start=at, attendees=emails),
        ]
    elif kind == "move":
        mission = r.one(
            f"Move the {title} from {day} to {other}.",
            f"The {title} on {day} should be on {other} instead.",
            f"Reschedule to {other} the {title} that is now on {day}.",
        )
        plan = [call(list_events, date=day), call(move_event, event_id=event["id"], date=other)]
    else:
        mission = r.one(f"Call off the {title} on {day}.", f"The {title} on {day} is not happening.")
        plan = [call(list_events, date=day), call(delete_event, event_id=event["id"])]
    return Task(mission, [find_contact, list_events, create_event, move_event, delete_event], plan)


@scenario(TASKS, "pay", "transfer", "lost", novel="limit")
def bank(r, kind):
    accounts = r.some(
        lambda: {"account": r.id("AC"), "nickname": r.name(), "balance": r.number(), "card": r.id("card_")}
    )
    payees = r.some(lambda: {"payee_id": r.id("P-"), "name": f"{r.name()} {r.one('Ltd', 'Energy', 'Dental')}"}, 3, 5)
    (source, target), payee, amount, note = r.sample(accounts, 2), r.choice(payees), r.money(), r.id("INV")
    mine, to = source["nickname"], target["nickname"]

    def list_accounts():
        return accounts

    def list_payees():
        return payees

    def pay_bill(account: str, payee_id: str, amount: float, reference: str | None = None):
        return {"status": "sent"}

    def transfer(from_account: str, to_account: str, amount: float):
        return {"status": "done"}

    def freeze_card(card: str):
        return OK

    def set_card_limit(card: str, amount: float):
        return OK

    if kind == "pay":
        extra = r.one({}, {"reference": note})
        mission = r.one(
            f"Pay {payee['name']} ${amount} from my {mine} account.",
            f"From {mine}, send ${amount} to {payee['name']}.",
            f"I owe {payee['name']} ${amount}. Use {mine}.",
        ) + (r.one(f" Quote {note}.", f" The reference is {note}.") if extra else "")
        plan = [
            call(list_payees),
            call(pay_bill, account=source["account"], payee_id=payee["payee_id"], amount=amount, **extra),
        ]
    elif kind == "transfer":
        mission = r.one(
            f"Move ${amount} from {mine} to {to}.",
            f"Top up {to} with ${amount} out of {mine}.",
            f"Transfer ${amount} into {to} from {mine}, please.",
        )
        plan = [call(transfer, from_account=source["account"], to_account=target["account"], amount=amount)]
    elif kind == "lost":
        mission = r.one(
            f"I lost the card for {mine}.", f"My {mine} card was stolen!", f"Block the card on my {mine} account."
        )
        plan = [call(freeze_card, card=source["card"])]
    else:
        mission = r.one(
            f"Cap the {mine} card at ${amount} a day.", f"Set a daily limit of ${amount} on my {mine} account."
        )
        plan = [call(set_card_limit, card=source["card"], amount=amount)]
    return Task(
        mission,
        [list_accounts, list_payees, pay_bill, transfer, freeze_card, set_card_limit],
        [call(list_accounts), *plan],
    )


@scenario(TASKS, "cheapest", "timed", "bags", novel="seat")
def airline(r, kind):
    ref, day, bags, seat = r.code(), r.date(), r.randint(1, 4), f"{r.number(5, 40)}{r.choice('ABCDEF')}"
    route = {"origin": r.code(3), "destination": r.code(3)}
    booking = {
        "reference": ref,
        "passenger": {"id": r.id("pax"), "name": r.person()},
        "flight": {"number": r.id("ZQ"), **route, "date": r.date()},
    }
    flights = r.some(lambda: {"number": r.id("ZQ"), "departs": r.time(), "fare": r.number(60, 700)}, 3, 5)
    flight = min(flights, key=lambda each: each["fare"]) if kind == "cheapest" else r.choice(flights)

    def get_booking(reference: str):
        return {ref: booking}[reference]

    def search_flights(origin: str, destination: str, date: str):
        return flights if (origin, destination, date) == (*route.values(), day) else []

    def change_flight(reference: str, flight_number: str):
        return OK

    def add_bags(passenger_id: str, count: int):
        return OK

    def choose_seat(passenger_id: str, seat: str):
        return OK

    plan = [call(search_flights, **route, date=day), call(change_flight, reference=ref, flight_number=flight["number"])]
    if kind == "cheapest":
        mission = r.one(
            f"Put booking {ref} on the cheapest flight on {day}.",
            f"I'd rather fly on {day}, whatever costs least. Reference {ref}.",
            f"{ref}: change to {day}, lowest fare.",
        )
    elif kind == "timed":
        mission = r.one(
            f"Put booking {ref} on the {flight['departs']} flight on {day}.",
            f"I'd rather leave at {flight['departs']} on {day}. Reference {ref}.",
        )
    elif kind == "bags":
        mission = r.one(
            f"Add {bags} checked bags to {ref}.",
            f"Booking {ref} needs luggage: {bags} pieces.",
            f"I'm bringing {bags} suitcases, my reference is {ref}.",
        )
        plan = [call(add_bags, passenger_id=booking["passenger"]["id"], count=bags)]
    else:
        mission = r.one(f"Can I sit in {seat}? Reference {ref}.", f"Give booking {ref} seat {seat}.")
        plan = [call(choose_seat, passenger_id=booking["passenger"]["id"], seat=seat)]
    return Task(
        mission,
        [get_booking, search_flights, change_flight, add_bags, choose_seat],
        [call(get_booking, reference=ref), *plan],
    )


@scenario(TASKS, "label", "assign", "duplicate", novel="milestone")
def tracker(r, kind):
    topic, name, login, number, version = (
        r.word(),
        r.person(),
        r.word(),
        r.number(),
        f"v{r.randint(1, 9)}.{r.randint(0, 20)}",
    )
    issues = r.mixed(
        [
            {"number": r.number(), "title": f"{r.one('Crash in', 'Slow', 'Cannot open')} {topic}", "state": state}
            for state in ["open", *["closed"] * r.randint(1, 3)]
        ]
    )
    found = next(issue["number"] for issue in issues if issue["state"] == "open")
    labels = r.sample(["bug", "docs", "security", "regression", "performance"], r.randint(1, 3))

    def search_issues(query: str):
        return {"total": len(issues), "items": issues} if query == topic else {"total": 0, "items": []}

    def find_user(full_name: str):
        return {name: {"login": login, "id": r.number()}}[full_name]

    def add_labels(issue: int, labels: list[Literal["bug", "docs", "security", "regression", "performance"]]):
        return OK

    def assign(issue: int, login: str):
        return OK

    def close_issue(issue: int, reason: Literal["completed", "duplicate"], duplicate_of: int | None = None):
        return OK

    def set_milestone(issue: int, milestone: str):
        return OK

    if kind == "label":
        mission = r.one(
            f"Tag the open {topic} issue as {' and '.join(labels)}.",
            f"Labels for the open issue about {topic}: {', '.join(labels)}",
            f"Put {', '.join(labels)} on the {topic} ticket.",
        )
        plan = [call(add_labels, issue=found, labels=labels)]
    elif kind == "assign":
        mission = r.one(
            f"Give the open {topic} issue to {name}.",
            f"{name} will take the issue about {topic}.",
            f"Assign {name} to the {topic} ticket.",
        )
        plan = [call(find_user, full_name=name), call(assign, issue=found, login=login)]
    elif kind == "duplicate":
        mission = r.one(
            f"#{number} is the same as the open {topic} issue.",
            f"Close #{number}, we already track it in the {topic} ticket.",
        )
        plan = [call(close_issue, issue=number, reason="duplicate", duplicate_of=found)]
    else:
        mission = r.one(
            f"Schedule the open {topic} issue for {version}.", f"The {topic} ticket must ship in {version}."
        )
        plan = [call(set_milestone, issue=found, milestone=version)]
    return Task(
        mission,
        [search_issues, find_user, add_labels, assign, close_issue, set_milestone],
        [call(search_issues, query=topic), *plan],
    )


@scenario(TASKS, "share", "purge", novel="rename")
def drive(r, kind):
    folders = r.some(lambda: {"folder_id": r.code(8), "name": r.name()}, 3, 4)
    folder, owners = r.choice(folders), r.some(r.person, 3, 3)
    files = r.mixed(
        [
            {"file_id": r.code(8), "name": f"{r.word()}.{r.one('pdf', 'xlsx', 'md')}", "owner": owner}
            for owner in owners + r.choices(owners, k=3)
        ]
    )
    file, email, role, quiet, new = (
        r.choice(files),
        r.email(),
        r.one("viewer", "commenter", "editor"),
        r.one(True, False),
        f"{r.word()}.txt",
    )
    place, name, owner = folder["name"], file["name"], file["owner"]

    def list_folders():
        return folders

    def list_files(folder_id: str):
        return files if folder_id == folder["folder_id"] else []

    def share_file(file_id: str, email: str, role: Literal["viewer", "commenter", "editor"], notify: bool = True):
        return OK

    def trash_files(file_ids: list[str]):
        return {"trashed": len(file_ids)}

    def rename_file(file_id: str, name: str):
        return OK

    if kind == "share":
        mission = r.one(
            f"Share {name} in {place} with {email} as {role}.",
            f"Make {email} {role} of {name}, it's in the {place} folder.",
            f"{email} needs {role} access to {name} (folder {place}).",
        ) + (r.one(" Don't send a notification.", " Do it silently.") if quiet else "")
        last = call(share_file, file_id=file["file_id"], email=email, role=role, **({"notify": False} if quiet else {}))
    elif kind == "purge":
        mission = r.one(
            f"Delete everything in {place} that {owner} owns.",
            f"{owner} has left. Bin their files in the {place} folder.",
            f"Clear {place} of files by {owner}.",
        )
        last = call(trash_files, file_ids=[each["file_id"] for each in files if each["owner"] == owner])
    else:
        mission = r.one(f"Rename {name} in {place} to {new}.", f"In the {place} folder, {name} should be called {new}.")
        last = call(rename_file, file_id=file["file_id"], name=new)
    plan = [call(list_folders), call(list_files, folder_id=folder["folder_id"]), last]
    return Task(mission, [list_folders, list_files, share_file, trash_files, rename_file], plan)


@scenario(TASKS, "contact", "stage", novel="owner")
def sales(r, kind):
    company, account, email, phone = (
        f"{r.name()} {r.one('GmbH', 'Inc', 'Labs')}",
        r.id("acc_"),
        r.email(),
        f"555-{r.number(1000, 9999)}",
    )
    contacts = r.some(lambda: {"contact_id": r.id("con_"), "name": r.person(), "email": r.email()})
    deals = r.some(lambda: {"deal_id": r.id("deal_"), "product": r.name(), "stage": "lead", "value": r.number()})
    contact, deal, stage = r.choice(contacts), r.choice(deals), r.one("proposal", "won", "lost")

    class Fields(TypedDict, total=False):
        email: str
        phone: str

    def search_accounts(name: str):
        return {company: matches}[name]

    def get_account(account_id: str):
        return {"contacts": contacts, "deals": deals} if account_id == account else {"contacts": [], "deals": []}

    def update_contact(contact_id: str, fields: Fields):
        return OK

    def set_stage(deal_id: str, stage: Literal["lead", "proposal", "won", "lost"]):
        return OK

    def set_owner(account_id: str, owner_email: str):
        return OK

    matches = r.mixed(
        [
            {"account_id": account, "name": company, "archived": False},
            {"account_id": r.id("acc_"), "name": company, "archived": True},
        ]
    )
    plan = [call(search_accounts, name=company), call(get_account, account_id=account)]
    if kind == "contact":
        fields = r.one({"email": email}, {"phone": phone}, {"email": email, "phone": phone})
        news = " and ".join(f"{key} {value}" for key, value in fields.items())
        mission = r.one(
            f"{contact['name']} at {company} has new details: {news}.",
            f"Update {company}: {contact['name']} now has {news}.",
            f"Save {news} for {contact['name']} of {company}.",
        )
        plan.append(call(update_contact, contact_id=contact["contact_id"], fields=fields))
    elif kind == "stage":
        mission = r.one(
            f"Mark the {deal['product']} deal with {company} as {stage}.",
            f"{company}: {deal['product']} goes to {stage}.",
            f"Set the stage to {stage} for {deal['product']} at {company}.",
        )
        plan.append(call(set_stage, deal_id=deal["deal_id"], stage=stage))
    else:
        mission = r.one(f"Hand {company} over to {email}.", f"{email} looks after {company} from now on.")
        plan[1] = call(set_owner, account_id=account, owner_email=email)
    return Task(mission, [search_accounts, get_account, update_contact, set_stage, set_owner], plan)


@scenario(TASKS, "refill", "refill", "move", novel="stop")
def pharmacy(r, kind):
    name, born, patient, town, store = (
        r.person(),
        r.date().replace("2031", str(r.randint(1940, 2005))),
        r.id("PT"),
        r.name(),
        r.id("ST"),
    )
    scripts = r.some(
        lambda: {
            "rx": r.id("RX"),
            "drug": f"{r.word()}mab",
            "refills_left": r.one(0, r.randint(1, 5)),
            "prescriber": {"npi": r.id("N"), "name": r.person()},
        }
    )
    script = r.choice(scripts)
    drug, rx = script["drug"], script["rx"]

    def find_patient(name: str, date_of_birth: str):
        return patients[name, date_of_birth]

    def list_prescriptions(patient_id: str):
        return {patient: scripts}[patient_id]

    def find_store(town: str):
        return stores[town]

    def refill(rx: str):
        return {"ready_at": r.time()}

    def request_renewal(rx: str, prescriber_npi: str):
        """For a prescription with no refills left."""
        return OK

    def transfer_prescription(rx: str, store_id: str):
        return OK

    def discontinue(rx: str):
        return OK

    patients, stores = (
        {(name, born): {"patient_id": patient, "home_store": r.id("ST")}},
        {town: {"store_id": store, "closes": r.time()}},
    )
    if kind == "refill":
        wish = r.one(f"I'm running out of {drug}.", f"More {drug}, please.", f"Could you refill my {drug}?")
        plan = [
            call(refill, rx=rx)
            if script["refills_left"]
            else call(request_renewal, rx=rx, prescriber_npi=script["prescriber"]["npi"])
        ]
    elif kind == "move":
        wish = r.one(
            f"I want to collect my {drug} in {town} from now on.", f"Transfer the {drug} to your {town} branch."
        )
        plan = [call(find_store, town=town), call(transfer_prescription, rx=rx, store_id=store)]
    else:
        wish = r.one(f"My doctor took me off {drug}.", f"Stop the {drug}, please.")
        plan = [call(discontinue, rx=rx)]
    mission = r.one(f"{name}, born {born}. {wish}", f"{wish} My name is {name} and my date of birth is {born}.")
    plan = [call(find_patient, name=name, date_of_birth=born), call(list_prescriptions, patient_id=patient), *plan]
    return Task(
        mission,
        [find_patient, list_prescriptions, find_store, refill, request_renewal, transfer_prescription, discontinue],
        plan,
    )


@scenario(TASKS, "order", "table", novel="review")
def restaurant(r, kind):
    place, venue, at, guests, stars = (
        f"{r.one('Cafe', 'Chez', 'Casa')} {r.name()}",
        r.id("v_"),
        r.time(),
        r.randint(2, 9),
        r.randint(1, 5),
    )
    menu = r.some(
        lambda: {"dish_id": r.id("m"), "name": f"{r.name()} {r.one('soup', 'pie', 'salad')}", "price": r.money()}, 4, 7
    )
    wanted, mode = [(dish, r.randint(1, 5)) for dish in r.sample(menu, r.randint(1, 3))], r.one("delivery", "pickup")

    class Line(TypedDict):
        dish_id: str
        quantity: int

    def find_restaurant(name: str):
        return {place: {"venue_id": venue, "rating": r.randint(30, 49) / 10}}[name]

    def get_menu(venue_id: str):
        return {venue: menu}[venue_id]

    def place_order(venue_id: str, lines: list[Line], mode: Literal["delivery", "pickup"]):
        return {"order": r.code()}

    def book_table(venue_id: str, time: str, guests: int):
        return {"booking": r.code()}

    def rate(venue_id: str, stars: int):
        return OK

    if kind == "order":
        food = r.one(", ", " and ").join(f"{count} {dish['name']}" for dish, count in wanted)
        mission = r.one(
            f"Order {food} from {place} for {mode}.",
            f"From {place}, {mode}: {food}.",
            f"I'd like {food}. It's a {mode} order at {place}.",
        )
        lines = [{"dish_id": dish["dish_id"], "quantity": count} for dish, count in wanted]
        plan = [call(get_menu, venue_id=venue), call(place_order, venue_id=venue, lines=lines, mode=mode)]
    elif kind == "table":
        mission = r.one(
            f"A table for {guests} at {place} at {at}.",
            f"Reserve {place} for {at}, we are {guests}.",
            f"Can {guests} of us eat at {place} at {at}?",
        )
        plan = [call(book_table, venue_id=venue, time=at, guests=guests)]
    else:
        mission = r.one(f"Give {place} {stars} stars.", f"My verdict on {place}: {stars} stars.")
        plan = [call(rate, venue_id=venue, stars=stars)]
    return Task(
        mission, [find_restaurant, get_menu, place_order, book_table, rate], [call(find_restaurant, name=place), *plan]
    )


@scenario(TASKS, "resize", "delete", novel="tag")
def cloud(r, kind):
    region, size, team = r.one("eu-west", "us-east", "ap-south"), r.one("small", "medium", "large"), r.word()
    servers = r.some(
        lambda: {
            "id": f"i-{r.code(8).lower()}",
            "state": r.one("running", "stopped"),
            "tags": {"name": f"{r.word()}-{r.one('db', 'web')}"},
            "disk": r.id("vol-"),
        },
        3,
        6,
    )
    server = r.choice(servers)
    name, ref, running = server["tags"]["name"], {"instance_id": server["id"]}, server["state"] == "running"

    def list_instances(region: Literal["eu-west", "us-east", "ap-south"]):
        return {"instances": fleet.get(region, [])}

    def stop_instance(instance_id: str):
        return {"state": "stopped"}

    def start_instance(instance_id: str):
        return {"state": "running"}

    def resize_instance(instance_id: str, size: Literal["small", "medium", "large"]):
        """The instance must be stopped."""
        return OK

    def snapshot_disk(volume_id: str):
        return {"snapshot": r.id("snap-")}

    def delete_instance(instance_id: str):
        return OK

    def tag_instance(instance_id: str, team: str):
        return OK

    fleet = {region: servers}
    if kind == "resize":
        mission = r.one(
            f"Make {name} in {region} a {size} instance.",
            f"Resize {name} ({region}) to {size}.",
            f"In {region}, {name} should be {size}.",
        )
        plan = [
            *[call(stop_instance, **ref)] * running,
            call(resize_instance, **ref, size=size),
            *[call(start_instance, **ref)] * running,
        ]
    elif kind == "delete":
        keep = r.one(True, False)
        mission = r.one(f"Delete {name} in {region}.", f"We are done with {name} ({region}), remove it.") + (
            r.one(" Back it up first.", " Keep a snapshot.") if keep else ""
        )
        plan = [*[call(snapshot_disk, volume_id=server["disk"])] * keep, call(delete_instance, **ref)]
    else:
        mission = r.one(f"Bill {name} in {region} to team {team}.", f"In {region}, {name} belongs to {team}.")
        plan = [call(tag_instance, **ref, team=team)]
    return Task(
        mission,
        [list_instances, stop_instance, start_instance, resize_instance, snapshot_disk, delete_instance, tag_instance],
        [call(list_instances, region=region), *plan],
    )
