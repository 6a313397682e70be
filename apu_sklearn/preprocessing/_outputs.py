"""What each of the encoder's outputs stands for."""

from typing import NamedTuple

MEASURES = ("number", "days", "weekday", "hour")


class Output(NamedTuple):
    """One output column."""

    #: The position of the input column that it comes from.
    column: int
    #: "number"; "days", "weekday" or "hour"; "gap"; "level", "rare" or "rank"; "topic"; "ratio".
    role: str
    #: What its name adds to the input's.
    suffix: str = ""
    #: For a level, the value as the user spells it.
    level: str = ""

    @property
    def is_measure(self) -> bool:
        """Whether it is a quantity in the user's own units."""
        return self.role in MEASURES
