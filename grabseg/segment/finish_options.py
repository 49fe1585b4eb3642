"""The settings of a cut-out, apart from its rendering so that they import quickly."""

from collections.abc import Sequence
from dataclasses import dataclass

from grabseg.errors import GrabsegError


@dataclass(frozen=True)
class Finish:
    """How labels become a cut-out; `grabseg.cut` describes each field."""

    matte: bool = False
    background: str | Sequence[int] | None = None
    crop: bool = False
    grow: int = 0
    fill_holes: bool = False
    largest: bool = False

    def __post_init__(self) -> None:
        if self.background is not None:
            parse_colour(self.background)

    @property
    def tidies(self) -> bool:
        return bool(self.grow or self.fill_holes or self.largest)


def parse_colour(colour: str | Sequence[int]) -> tuple[int, ...]:
    """Red, green and blue in 0-255."""
    from PIL import ImageColor

    text = colour if isinstance(colour, str) else ",".join(map(str, colour))
    try:
        values = ImageColor.getrgb(f"rgb({text})" if text[:1].isdigit() else text)
    except ValueError:
        values = None
    if values is None or len(values) > 3 or max(values) > 255:
        raise GrabsegError(f"{colour!r} is not a colour; use a name, #rrggbb or R,G,B in 0-255")
    return values
