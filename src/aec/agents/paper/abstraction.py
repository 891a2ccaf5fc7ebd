"""The paper's key: l(s) of Equation 4, with the fields of Appendix D."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Direction = Literal[
    "forward",
    "left",
    "right",
    "back",
    "left and forward",
    "right and forward",
    "left and back",
    "right and back",
    "here",
]


class Abstraction(Struct, frozen=True):
    """It names no object, so what is learned holds for new ones."""

    target_directions: Annotated[tuple[Direction, ...], Meta(extra_json_schema={"maxItems": 8})]
    carrying: bool
    obstacle_forward: bool
    obstacle_left: bool
    obstacle_right: bool
    target_one_step_forward: bool

    def __str__(self) -> str:
        sides = {"forward": self.obstacle_forward, "left": self.obstacle_left, "right": self.obstacle_right}
        obstacles = " and ".join(side for side, blocked in sides.items() if blocked)
        facts = [
            ", ".join(f"target {direction}" for direction in self.target_directions) or "no target in sight",
            "carrying something" if self.carrying else "carrying nothing",
            f"obstacle {obstacles}" if obstacles else "no obstacle",
        ]
        return "; ".join([*facts, "target 1 step forward"] if self.target_one_step_forward else facts)
