"""The contact sheet: one HTML file that shows the least sure objects first."""

import heapq
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

MAX_SHOWN = 1000


class Card(NamedTuple):
    """Ordered so that the surest, and among equals the latest, is the first to be dropped."""

    doubt: float
    earliness: int
    picture: str
    number: int
    category: str
    place: str
    thumbnail: str


def is_contact_sheet(path: Path) -> bool:
    """One of ours holds nobody's work, so it may be replaced even when its journal is gone."""
    return path.is_file() and b'<meta name="generator" content="grabseg">' in path.read_bytes()


class ContactSheet:
    """Keeps the thumbnails of the least sure objects only."""

    def __init__(self) -> None:
        self.count = 0
        self._cards: list[Card] = []

    def add(
        self, confidence: float, picture: str, number: int, category: str, place: str, jpeg: str
    ) -> None:
        self.count += 1
        card = Card(-confidence, -self.count, picture, number, category, place, jpeg)
        (heapq.heappush if len(self._cards) < MAX_SHOWN else heapq.heappushpop)(self._cards, card)

    def encode(self, problems: list[str]) -> bytes:
        import jinja2

        text = files("grabseg.batch").joinpath("review.html").read_text(encoding="utf-8")
        page = jinja2.Template(text, autoescape=True, trim_blocks=True).render(
            cards=sorted(self._cards, reverse=True),
            count=self.count,
            problems=problems[:MAX_SHOWN],
            problem_count=len(problems),
        )
        return page.encode(errors="backslashreplace")
