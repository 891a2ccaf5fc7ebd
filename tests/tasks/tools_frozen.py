"""Ten tool tasks, with the interface of tools_tuning. All but smart_home and help_desk are held out from tuning."""

from typing import Literal, TypedDict

from tasks.tool_kit import OK, Task, call, scenario

TASKS = {}


@scenario(TASKS, "release", "memory", "database", novel="silence")
def on_call(r, kind):
    alert, service, owner, minutes = r.id("ALR-"), f"{r.word()}-api", r.word(), r.number(10, 240)
    deploys = r.mixed(
        [
            {"deploy": r.id("d"), "author": r.word(), "state": state}
            for state in ("live", "superseded", "superseded", "queued")
        ]
    )
    cause = {
        "release": "NullPointerException in a handler added by the last release",
        "memory": "OutOfMemoryError: heap exhausted",
    }.get(kind, "connection refused by the database")

    def get_alert(alert_id: str):
        return {alert: f"Alert {alert} at {r.time()}: error rate of {service} is {r.number(5, 60)}%. Owner: {owner}."}[
            alert_id
        ]

    def get_logs(service: str):
        return logs[service]

    def list_deploys(service: str):
        return deploys if service in logs else []

    def roll_back(deploy: str):
        return "Rolled back."

    def restart(service: str):
        return "Restarted."

    def page(team: str, urgency: Literal["low", "high"]):
        return "Paged."

    def acknowledge(alert_id: str):
        return "Acknowledged."

    def silence(alert_id: str, minutes: int):
        return "Silenced."

    lines = [f"INFO served request {r.code()}", f"WARN slow reply from {r.word()}-api", f"ERROR {cause}"]
    logs = {service: "\n".join(f"{r.time()} {line}" for line in r.mixed(lines))}
    live = next(deploy["deploy"] for deploy in deploys if deploy["state"] == "live")
    fix = {
        "release": [call(list_deploys, service=service), call(roll_back, deploy=live)],
        "memory": [call(restart, service=service)],
    }.get(kind, [call(page, team=owner, urgency="high")])
    mission = r.one(f"Deal with {alert}.", f"{alert} is firing, please look into it.", f"Can you triage alert {alert}?")
    plan = [call(get_alert, alert_id=alert), call(get_logs, service=service), *fix, call(acknowledge, alert_id=alert)]
    if kind == "silence":
        mission = r.one(
            f"Mute {alert} for {minutes} minutes.", f"{alert} is planned work, snooze it {minutes} minutes."
        )
        plan = [call(silence, alert_id=alert, minutes=minutes)]
    return Task(mission, [get_alert, get_logs, list_deploys, roll_back, restart, page, acknowledge, silence], plan)


@scenario(TASKS, "leave", "manager", novel="offboard")
def personnel(r, kind):
    staff = {
        name: {"employee_id": r.number(), "name": name, "manager_id": r.number(), "team": r.name()}
        for name in r.some(r.person, 2, 2)
    }
    (who, boss), start, reason = staff, r.date(), r.one("vacation", "sick", "parental")
    days, left, person = r.randint(2, 12), r.one(0, r.number(13, 30)), staff[who]["employee_id"]

    def find_employee(name: str):
        return staff[name]

    def get_leave_balance(employee_id: int):
        return {person: {"year": 2031, "paid_days_left": left, "taken": r.randint(1, 20)}}[employee_id]

    def book_leave(employee_id: int, start: str, days: int, kind: Literal["vacation", "sick", "parental"], paid: bool):
        """Leave is unpaid once the paid days are used up."""
        return OK

    def set_manager(employee_id: int, manager_id: int):
        return OK

    def end_employment(employee_id: int, last_day: str):
        return OK

    if kind == "leave":
        mission = r.one(
            f"Book {days} days of {reason} leave for {who} from {start}.",
            f"{who} is off from {start} for {days} days ({reason}).",
            f"Record {reason} leave: {who}, starting {start}, {days} days.",
        )
        plan = [
            call(get_leave_balance, employee_id=person),
            call(book_leave, employee_id=person, start=start, days=days, kind=reason, paid=left > 0),
        ]
    elif kind == "manager":
        mission = r.one(
            f"{who} now reports to {boss}.", f"Make {boss} the manager of {who}.", f"Move {who} under {boss}."
        )
        plan = [
            call(find_employee, name=boss),
            call(set_manager, employee_id=person, manager_id=staff[boss]["employee_id"]),
        ]
    else:
        mission = r.one(f"{who} leaves the company on {start}.", f"{who} has resigned, last day {start}.")
        plan = [call(end_employment, employee_id=person, last_day=start)]
    return Task(
        mission,
        [find_employee, get_leave_balance, book_leave, set_manager, end_employment],
        [call(find_employee, name=who), *plan],
    )


@scenario(TASKS, "switch", "dim", "heat", novel="lock")
def smart_home(r, kind):
    rooms = r.some(lambda: f"{r.name()} room", 2, 3)
    devices = r.mixed(
        [
            {"id": r.id("dev-"), "type": sort, "room": room}
            for room in rooms
            for sort in ["thermostat", "lock", *["light"] * r.randint(1, 3)]
        ]
    )
    room, on, level, degrees = rooms[0], r.one(True, False), r.number(10, 90), r.randint(16, 24) + 0.5

    def list_devices():
        return {"devices": devices}

    def set_light(device_id: str, on: bool, brightness: int | None = None):
        return OK

    def set_temperature(device_id: str, celsius: float):
        return OK

    def set_lock(device_id: str, locked: bool):
        return OK

    def each(sort, tool, **arguments):
        return [call(tool, device_id=d["id"], **arguments) for d in devices if (d["room"], d["type"]) == (room, sort)]

    if kind == "switch":
        state = "on" if on else "off"
        mission = r.one(
            f"Turn {state} the lights in the {room}.",
            f"{room} lights {state}, please.",
            f"Switch every lamp in the {room} {state}.",
        )
        plan = each("light", set_light, on=on)
    elif kind == "dim":
        mission = r.one(f"Dim the {room} to {level}%.", f"Set the brightness in the {room} to {level} percent.")
        plan = each("light", set_light, on=True, brightness=level)
    elif kind == "heat":
        mission = r.one(
            f"Make it {degrees} degrees in the {room}.",
            f"Heat the {room} to {degrees}.",
            f"The {room} should be at {degrees} C.",
        )
        plan = each("thermostat", set_temperature, celsius=degrees)
    else:
        mission = r.one(f"Lock the {room}.", f"Secure the door of the {room}.")
        plan = each("lock", set_lock, locked=True)
    return Task(mission, [list_devices, set_light, set_temperature, set_lock], [call(list_devices), *plan])


@scenario(TASKS, "borrow", "renew", novel="lost")
def library(r, kind):
    card, title, record, copy, free = (
        r.id("L"),
        f"The {r.name()} of {r.name()}",
        r.id("B"),
        r.id("C-"),
        r.one(True, False),
    )
    loans = r.mixed([(name, r.id("LN"), r.date()) for name in [title, *r.some(lambda: f"{r.name()} Nights", 1, 3)]])
    loan = next(number for name, number, _ in loans if name == title)
    copies = r.mixed(
        [f"Copy {r.id('C-')} is on loan until {r.date()}." for _ in range(2)] + [f"Copy {copy} is on the shelf."] * free
    )

    def search_catalogue(title: str):
        return catalogue.get(title, "Nothing was found.")

    def get_copies(record: str):
        return holdings[record]

    def list_loans(card: str):
        return borrowed[card]

    def reserve_copy(card: str, copy: str):
        return "It will be kept at the desk for a week."

    def join_waiting_list(card: str, record: str):
        return f"You are number {r.randint(1, 9)} in the queue."

    def renew_loan(loan: str):
        return f"Renewed until {r.date()}."

    def report_lost(loan: str):
        return "A fee has been added."

    catalogue = {title: f"{title}, by {r.person()}, is record {record}. Its readers also liked record {r.id('B')}."}
    holdings, borrowed = (
        {record: " ".join(copies)},
        {card: "\n".join(f"Loan {n}: {name}, due {due}" for name, n, due in loans)},
    )
    if kind == "borrow":
        mission = r.one(
            f'I would like to read "{title}". My card is {card}.',
            f'Card {card} here, can you get me "{title}"?',
            f'Please hold "{title}" for {card}.',
        )
        last = call(reserve_copy, card=card, copy=copy) if free else call(join_waiting_list, card=card, record=record)
        plan = [call(search_catalogue, title=title), call(get_copies, record=record), last]
    elif kind == "renew":
        mission = r.one(
            f'I need more time with "{title}". My card is {card}.',
            f'Renew "{title}" on card {card}.',
            f'{card}: extend "{title}" please.',
        )
        plan = [call(list_loans, card=card), call(renew_loan, loan=loan)]
    else:
        mission = r.one(
            f'I left "{title}" on a train. My card is {card}.', f'Card {card} here, "{title}" has gone missing.'
        )
        plan = [call(list_loans, card=card), call(report_lost, loan=loan)]
    return Task(
        mission,
        [search_catalogue, get_copies, list_loans, reserve_copy, join_waiting_list, renew_loan, report_lost],
        plan,
    )


@scenario(TASKS, "supply", "supply", "count", novel="retire")
def warehouse(r, kind):
    product, sku, supplier, amount, stocked = (
        f"{r.name()} {r.one('bolt', 'valve', 'gasket')}",
        r.id("SKU-"),
        r.id("SUP"),
        r.number(5, 90),
        r.one(True, False),
    )
    site, source, *others = r.some(lambda: r.code(4), 3, 5)
    stock = r.mixed(
        [
            {"site": each, "on_hand": r.number(100, 900) if stocked and each == source else 0}
            for each in (site, source, *others)
        ]
    )

    def find_product(name: str):
        return {product: {"sku": sku, "supplier_id": supplier, "replaces": r.id("SKU-"), "unit_cost": r.money()}}[name]

    def get_stock(sku: str):
        return levels[sku]

    def move_stock(sku: str, from_site: str, to_site: str, quantity: int):
        return {"shipment": r.id("SH")}

    def order_from_supplier(supplier_id: str, sku: str, quantity: int, deliver_to: str):
        return {"purchase_order": r.id("PO")}

    def correct_count(sku: str, site: str, on_hand: int):
        return OK

    def retire_product(sku: str):
        return OK

    levels = {sku: stock}
    if kind == "supply":
        mission = r.one(
            f"Site {site} needs {amount} of the {product}.",
            f"Get {amount} x {product} to {site}.",
            f"We are out of {product} at {site}, send {amount}.",
        )
        last = (
            call(move_stock, sku=sku, from_site=source, to_site=site, quantity=amount)
            if stocked
            else call(order_from_supplier, supplier_id=supplier, sku=sku, quantity=amount, deliver_to=site)
        )
        plan = [call(get_stock, sku=sku), last]
    elif kind == "count":
        mission = r.one(
            f"Stocktake at {site} found {amount} of the {product}.",
            f"I counted {amount} x {product} in {site}, fix the record.",
        )
        plan = [call(correct_count, sku=sku, site=site, on_hand=amount)]
    else:
        mission = r.one(f"We no longer sell the {product}.", f"Take the {product} out of the range.")
        plan = [call(retire_product, sku=sku)]
    return Task(
        mission,
        [find_product, get_stock, move_stock, order_from_supplier, correct_count, retire_product],
        [call(find_product, name=product), *plan],
    )


@scenario(TASKS, "add", "play", novel="publish")
def music(r, kind):
    artist, name, exists = r.person(), f"{r.name()} Mix", kind == "publish" or r.one(True, False)
    songs = {
        title: r.mixed(
            [{"uri": f"track:{r.code(8)}", "title": title, "artist": by} for by in [artist, *r.some(r.person, 1, 2)]]
        )
        for title in r.some(lambda: f"{r.name()} {r.one('Blues', 'Waltz', 'Song')}", 1, 3 if kind == "add" else 1)
    }
    uris = [track["uri"] for tracks in songs.values() for track in tracks if track["artist"] == artist]
    playlist, titles, loop = r.id("pl"), " and ".join(f'"{title}"' for title in songs), r.one(True, False)
    playlists = r.mixed(
        r.some(lambda: {"id": r.id("pl"), "name": f"{r.name()} Mix"}) + [{"id": playlist, "name": name}] * exists
    )

    def search_tracks(title: str):
        return songs.get(title, [])

    def list_playlists():
        return playlists

    def create_playlist(name: str):
        return {"id": playlist if not exists else r.id("pl"), "name": name}

    def add_tracks(playlist_id: str, uris: list[str]):
        return {"added": len(uris)}

    def play(uri: str, repeat: bool = False):
        return "Playing."

    def set_visibility(playlist_id: str, public: bool):
        return OK

    plan = [call(search_tracks, title=title) for title in songs]
    if kind == "add":
        mission = r.one(
            f"Add {titles} by {artist} to {name}.",
            f"My playlist {name} needs {titles}, the versions by {artist}.",
            f"Save to {name}: {titles} ({artist})",
        )
        plan += [
            call(list_playlists),
            *[call(create_playlist, name=name)] * (not exists),
            call(add_tracks, playlist_id=playlist, uris=uris),
        ]
    elif kind == "play":
        mission = r.one(f"Play {titles} by {artist}", f"Let me hear {artist} doing {titles}") + (
            r.one(" on repeat.", " over and over.") if loop else "."
        )
        plan.append(call(play, uri=uris[0], **({"repeat": True} if loop else {})))
    else:
        mission = r.one(f"Make {name} public.", f"Let everyone see my playlist {name}.")
        plan = [call(list_playlists), call(set_visibility, playlist_id=playlist, public=True)]
    return Task(mission, [search_tracks, list_playlists, create_playlist, add_tracks, play, set_visibility], plan)


@scenario(TASKS, "when", "driver", "depot", novel="weight")
def parcels(r, kind):
    order, tracking, route, depot = r.id("#"), r.code(10), r.id("RT"), r.id("DP")
    parcel = {"sent": r.date(), "expected": r.date(), "weight": f"{r.number(2, 40)} kg", "route_id": route}
    run = {
        "driver": {"name": r.person(), "phone": r.id("555-")},
        "dispatcher": {"name": r.person(), "phone": r.id("555-")},
        "depot_id": depot,
    }
    address = f"{r.number(41, 300)} {r.name()} Street"

    def get_order(order_number: str):
        return {order: {"placed": r.date(), "invoice": r.code(10), "tracking_code": tracking}}[order_number]

    def get_parcel(tracking_code: str):
        return {tracking: parcel}[tracking_code]

    def get_route(route_id: str):
        return {route: run}[route_id]

    def get_depot(depot_id: str):
        return {depot: {"address": address, "opens": r.time(), "phone": r.id("555-")}}[depot_id]

    def answer(value: str):
        """Give the customer the one fact that they asked for."""
        return "Sent."

    chain = [
        call(get_order, order_number=order),
        call(get_parcel, tracking_code=tracking),
        call(get_route, route_id=route),
        call(get_depot, depot_id=depot),
    ]
    length, value, wordings = {
        "when": (
            2,
            parcel["expected"],
            ["When will order {} arrive?", "What day should I expect {}?", "{}: delivery date?"],
        ),
        "driver": (
            3,
            run["driver"]["phone"],
            ["How can I ring the driver who has {}?", "Give me the courier's number for order {}."],
        ),
        "depot": (4, address, ["Where can I collect order {} myself?", "What is the address of the depot for {}?"]),
        "weight": (2, parcel["weight"], ["How heavy is order {}?", "What does {} weigh?"]),
    }[kind]
    return Task(
        r.choice(wordings).format(order),
        [get_order, get_parcel, get_route, get_depot, answer],
        [*chain[:length], call(answer, value=value)],
    )


@scenario(TASKS, "login", "login", "access", novel="laptop")
def help_desk(r, kind):
    ticket, user, uid, state, group = r.id("INC"), r.email(), r.id("u"), r.one("locked", "expired", "active"), r.name()
    groups = r.mixed([(r.id("g"), name) for name in [group, *r.some(r.name)]])

    def get_ticket(ticket: str):
        return tickets[ticket]

    def get_user(email: str):
        return {user: f"uid={uid}\nstatus={state}\nlast_login={r.date()}\nmanager={r.id('u')}"}[email]

    def list_groups():
        return "\n".join(f"gid={gid} name={name} members={r.randint(2, 90)}" for gid, name in groups)

    def unlock_account(uid: str):
        return "unlocked"

    def reset_password(uid: str):
        return "link sent"

    def add_to_group(uid: str, gid: str):
        return "added"

    def order_laptop(uid: str):
        return "ordered"

    def update_ticket(ticket: str, status: Literal["resolved", "escalated"]):
        return "saved"

    if kind == "login":
        subject = r.one("I cannot sign in", "Login fails since this morning", "My password is not accepted")
        fix = {"locked": [call(unlock_account, uid=uid)], "expired": [call(reset_password, uid=uid)], "active": []}[
            state
        ]
    elif kind == "access":
        subject = r.one(f"Please add me to {group}", f"Need access to the {group} group")
        fix = [call(list_groups), call(add_to_group, uid=uid, gid=next(gid for gid, name in groups if name == group))]
    else:
        subject, fix = r.one("My laptop is broken", "Need a new computer"), [call(order_laptop, uid=uid)]
    tickets = {ticket: f"From: {user}\nCc: {r.email()}\nSubject: {subject}"}
    mission = r.one(f"Work ticket {ticket}.", f"{ticket} is next in the queue.", f"Please pick up {ticket}.")
    plan = [
        call(get_ticket, ticket=ticket),
        call(get_user, email=user),
        *fix,
        call(update_ticket, ticket=ticket, status="resolved" if fix else "escalated"),
    ]
    return Task(
        mission,
        [get_ticket, get_user, list_groups, unlock_account, reset_password, add_to_group, order_laptop, update_ticket],
        plan,
    )


@scenario(TASKS, "refund", "plan", "cancel", novel="coupon")
def billing(r, kind):
    email, customer, subscription, tier, now, coupon = (
        r.email(),
        r.id("cus_"),
        r.id("sub_"),
        r.one("starter", "team", "enterprise"),
        r.one(True, False),
        r.code(),
    )
    charges = r.some(lambda: {"id": r.id("ch_"), "date": r.date(), "amount": r.money(), "fee": r.money()}, 3, 5)
    subscriptions = r.mixed(
        [{"id": subscription, "status": "active"}, *r.some(lambda: {"id": r.id("sub_"), "status": "ended"}, 0, 2)]
    )
    charge = r.choice(charges)

    def find_customer(email: str):
        return customers[email]

    def list_charges(customer: str):
        return ledger[customer]

    def refund(charge: str, amount: float):
        return {"id": r.id("re_"), "status": "succeeded"}

    def change_plan(subscription: str, plan: Literal["starter", "team", "enterprise"]):
        return OK

    def cancel_subscription(subscription: str, at_period_end: bool):
        return OK

    def apply_coupon(subscription: str, code: str):
        return OK

    customers, ledger = (
        {email: {"id": customer, "subscriptions": subscriptions}},
        {customer: {"data": charges, "has_more": False}},
    )
    if kind == "refund":
        mission = r.one(
            f"Refund {email} the charge of {charge['date']}.",
            f"{email} was billed by mistake on {charge['date']}.",
            f"Give back what we took on {charge['date']} from {email}.",
        )
        plan = [call(list_charges, customer=customer), call(refund, charge=charge["id"], amount=charge["amount"])]
    elif kind == "plan":
        mission = r.one(f"Switch {email} to the {tier} plan.", f"{email} wants {tier} from now on.")
        plan = [call(change_plan, subscription=subscription, plan=tier)]
    elif kind == "cancel":
        when = (
            r.one("right now", "immediately") if now else r.one("when the month runs out", "at the end of the period")
        )
        mission = r.one(f"Cancel {email} {when}.", f"End the subscription of {email} {when}.")
        plan = [call(cancel_subscription, subscription=subscription, at_period_end=not now)]
    else:
        mission = r.one(f"{email} has the voucher {coupon}.", f"Apply {coupon} to the subscription of {email}.")
        plan = [call(apply_coupon, subscription=subscription, code=coupon)]
    return Task(
        mission,
        [find_customer, list_charges, refund, change_plan, cancel_subscription, apply_coupon],
        [call(find_customer, email=email), *plan],
    )


@scenario(TASKS, "book", "fault", novel="wake")
def hotel(r, kind):
    guest, day, nights, sort, at = r.person(), r.date(), r.randint(2, 9), r.one("single", "double", "suite"), r.time()
    rooms = {each: r.number(100, 999) for each in r.mixed(["single", "double", "suite"])}
    extras, room = {"breakfast": r.one(True, False), "parking": r.one(True, False)}, r.number(100, 999)

    class Extras(TypedDict):
        breakfast: bool
        parking: bool

    def search_rooms(arrival: str, nights: int):
        return " ".join(f"Room {number} is a {each} at ${r.money()} a night." for each, number in rooms.items())

    def find_guest(name: str):
        return {guest: f"{guest} is staying in room {room} until {day}, on folio {r.number()}."}[name]

    def book_room(room: int, guest: str, arrival: str, nights: int, extras: Extras):
        return f"Booked. The confirmation is {r.code()}."

    def send_staff(room: int, department: Literal["housekeeping", "maintenance"]):
        return "Someone is on the way."

    def set_wake_up_call(room: int, time: str):
        return "It is set."

    if kind == "book":
        asked = " and ".join(name for name, wanted in extras.items() if wanted)
        mission = r.one(
            f"Book a {sort} for {guest}, {nights} nights from {day}.",
            f"{guest} arrives on {day} and wants a {sort} for {nights} nights.",
            f"{nights} nights in a {sort} from {day}, in the name of {guest}.",
        ) + (r.one(f" Include {asked}.", f" With {asked}, please.") if asked else "")
        plan = [
            call(search_rooms, arrival=day, nights=nights),
            call(book_room, room=rooms[sort], guest=guest, arrival=day, nights=nights, extras=extras),
        ]
    elif kind == "fault":
        trouble, department = r.one(
            ("has no towels", "housekeeping"),
            ("wants fresh sheets", "housekeeping"),
            ("has a leaking tap", "maintenance"),
            ("says the heating is broken", "maintenance"),
        )
        mission = r.one(f"{guest} {trouble}.", f"A call from {guest}, who {trouble}.")
        plan = [call(find_guest, name=guest), call(send_staff, room=room, department=department)]
    else:
        mission = r.one(f"Wake {guest} at {at}.", f"{guest} wants an alarm call at {at}.")
        plan = [call(find_guest, name=guest), call(set_wake_up_call, room=room, time=at)]
    return Task(mission, [search_rooms, find_guest, book_room, send_staff, set_wake_up_call], plan)
