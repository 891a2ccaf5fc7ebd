from doubles import HashEncoder, RuleReader

import aec

ROOMS = {"Kitchen": ("go north", "Hall"), "Hall": ("go south", "Kitchen")}


def view(room, taken):
    lamp = " There is a lamp on the floor." if room == "Kitchen" and not taken else ""
    way = ROOMS[room][0]
    text = f"-= {room} =-\nYou are in the {room.lower()}.{lamp} There is an exit to the {way[3:]}."
    actions = [way, "look", *["take lamp"] * bool(lamp), *["drop lamp", "light lamp"] * taken]
    return {"mission": "Find the way out.", "text": text}, {"actions": actions}


def test_a_carried_thing_is_listed_in_no_room():
    with aec.Agent(reader=RuleReader(), encoder=HashEncoder()) as agent:
        episode = agent.episode(*view("Kitchen", False), learn=False)

        def take(action, room, taken, text=None):
            observation, info = view(room, taken)
            episode.observe(observation | ({"text": text} if text else {}), 0, False, False, info, action=action)
            return episode.explain().graph.places

        take("go north", "Hall", False)
        assert "lamp" in str(take("go south", "Kitchen", False))
        assert "lamp" not in str(take("take lamp", "Kitchen", True, "You pick up the lamp."))
        assert "lamp" not in str(take("go north", "Hall", True))
