"""Small recordings to commit to a memory."""

from aec.core.records import Percept, Recording, Transition


def played(text="", frames=1, action="go", success=True):
    """An episode that sees `text` at every step."""
    percept = Percept("a task", text, (action, "wait"))
    steps = [Transition(action, percept, 0.0, False, False)] * (frames - 1)
    return Recording(percept, (*steps, Transition(action, percept, float(success), True, False, success)))
