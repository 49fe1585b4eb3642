"""Models and evidence in the text formats of the UAI inference competitions.

A model lists its kind, each variable's number of labels, each factor's variables, and then each
factor's table, in which the last variable changes fastest. Line breaks mean nothing.
"""

import math
import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grabseg.errors import GrabsegError, naming
from grabseg.mrf import FREE, Model

MAX_FILE_BYTES = 250_000_000
MAX_ENTRIES = 200_000_000
"""Costs held in memory, where every variable is padded to the largest number of labels."""


class UaiModel(NamedTuple):
    """A model in which variable p has the first `sizes[p]` labels; the others are forbidden."""

    model: Model
    sizes: np.ndarray


def read_model(path: Path) -> UaiModel:
    """Read a MARKOV or BAYES file whose factors have at most two variables; `-` is stdin."""
    with naming(path):
        return parse_model(_read_text(path))


def read_evidence(path: Path, sizes: np.ndarray) -> np.ndarray:
    """Each variable's observed label, or `FREE`."""
    with naming(path):
        return parse_evidence(_read_text(path), sizes)


def parse_model(text: str) -> UaiModel:
    """The model whose energy is minus the log of the product of the factors."""
    words = _Words(text)
    [kind] = words.take(1, "the word MARKOV or BAYES")
    if kind.upper() not in ("MARKOV", "BAYES"):
        raise words.refusal(f"a UAI model begins with MARKOV or BAYES, not {kind[:20]!r}")
    count = words.whole("the number of variables")
    sizes = [words.whole("a variable's number of labels", 1, MAX_ENTRIES) for _ in range(count)]
    scopes = [_scope(words, count) for _ in range(words.whole("the number of factors"))]
    pairs = sorted({(min(scope), max(scope)) for scope in scopes if len(scope) == 2})
    labels = max(sizes, default=1)
    if count * labels + max(len(pairs), 1) * labels**2 > MAX_ENTRIES:
        raise GrabsegError(
            f"{count:,} variables and {len(pairs):,} pairs with up to {labels:,} labels "
            f"pass the limit of {MAX_ENTRIES:,} costs"
        )
    costs = _costs(words, [[sizes[variable] for variable in scope] for scope in scopes])
    words.finish("the last factor's table")
    return UaiModel(_assemble(sizes, scopes, pairs, costs), np.array(sizes, int))


def parse_evidence(text: str, sizes: np.ndarray) -> np.ndarray:
    """A count, then that many pairs of variable and label. Older files put a 1 before it all."""
    words, observed = _Words(text), np.full(len(sizes), FREE)
    if len(words.words) % 2 == 0 and words.words[:1] == ["1"]:
        words.position = 1
    for _ in range(words.whole("the number of observed variables")):
        variable = words.whole("an observed variable", 0, len(sizes) - 1)
        label = words.whole(f"the label of variable {variable}", 0, sizes[variable] - 1)
        if observed[variable] not in (FREE, label):
            raise words.refusal(f"variable {variable} is observed with two different labels")
        observed[variable] = label
    words.finish("the last observation; give one set of evidence")
    return observed


def _read_text(path: Path) -> str:
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise GrabsegError(f"the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise GrabsegError("this is not UTF-8 text; unpack it, or save it as plain text") from None


class _Words:
    """The words of a file, without its # comments, read from first to last."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"#[^\r\n]*", "", text)
        self.words, self.position = self.text.split(), 0

    def take(self, count: int, what: str) -> list[str]:
        self.position += count
        if self.position > len(self.words):
            raise GrabsegError(f"the file ends too early, before {what}")
        return self.words[self.position - count : self.position]

    def whole(self, what: str, lowest: int = 0, highest: float = np.inf) -> int:
        [word] = self.take(1, what)
        if not (word.isdecimal() and len(word) < 20):
            raise self.refusal(f"expected {what}, a whole number, but found {word[:20]!r}")
        if not lowest <= int(word) <= highest:
            raise self.refusal(f"{what} runs from {lowest} to {highest}, not {word}")
        return int(word)

    def finish(self, what: str) -> None:
        if self.position < len(self.words):
            [word] = self.take(1, "")
            raise self.refusal(f"found {word[:20]!r} after {what}")

    def refusal(self, cause: str) -> GrabsegError:
        """An error that names the line of the word last read."""
        ends = np.cumsum([len(line.split()) for line in self.text.splitlines()])
        return GrabsegError(f"line {np.searchsorted(ends, self.position) + 1}: {cause}")


def _scope(words: _Words, variable_count: int) -> list[int]:
    arity = words.whole("a factor's number of variables")
    if arity > 2:
        raise words.refusal(
            f"a factor has {arity} variables, but grabseg solves pairwise models: "
            "at most 2 variables in a factor, or one parent in a Bayesian network"
        )
    scope = [words.whole("a factor's variable", 0, variable_count - 1) for _ in range(arity)]
    if len(set(scope)) < arity:
        raise words.refusal(f"a factor names variable {scope[0]} twice")
    return scope


def _costs(words: _Words, shapes: list[list[int]]) -> np.ndarray:
    """Minus the log of the entries of all tables, one after another."""
    entries: list[float] = []
    for shape in shapes:
        size = math.prod(shape)
        if words.whole("the size of a table") != size:
            raise words.refusal(f"expected a table of {size} entries, one for each combination")
        table = words.take(size, "the end of a table")
        for behind, word in enumerate(table, 1 - size):
            if not (value := _entry(word)) >= 0:
                words.position += behind
                raise words.refusal(
                    f"a table holds 0 or numbers from 1e-308 to 1e308, not {word[:20]!r}"
                )
            entries.append(value)
    with np.errstate(divide="ignore"):
        return -np.log(entries)


def _entry(word: str) -> float:
    """The number, or NaN if it is none or a float cannot hold it."""
    try:
        value = float(word)
    except ValueError:
        return math.nan
    underflows = value < sys.float_info.min and re.match(r"[^eE]*[1-9]", word)
    return math.nan if underflows or value == math.inf else value


def _assemble(
    sizes: list[int], scopes: list[list[int]], pairs: list[tuple[int, int]], costs: np.ndarray
) -> Model:
    """Add up the factors that share their variables."""
    labels, edge_of = max(sizes, default=1), {pair: edge for edge, pair in enumerate(pairs)}
    unary = np.where(np.arange(labels) < np.reshape(sizes, (-1, 1)), 0, np.inf)
    tables, offset, end = np.zeros((len(pairs), labels, labels)), np.zeros(()), 0
    for scope in scopes:
        match scope:
            case [p, q] if p < q:
                target = tables[edge_of[p, q], : sizes[p], : sizes[q]]
            case [p, q]:
                target = tables[edge_of[q, p], : sizes[q], : sizes[p]].T
            case [p]:
                target = unary[p, : sizes[p]]
            case _:
                target = offset
        end += target.size
        target += costs[end - target.size : end].reshape(target.shape)
    return Model(unary, pairs, tables, offset=float(offset))
