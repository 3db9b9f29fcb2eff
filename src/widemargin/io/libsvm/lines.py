"""The lines and the words that all of LIBSVM's files are made of, and their faults."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from widemargin.arrays import Floats
from widemargin.io.atomic import StrPath
from widemargin.io.scanning.characters import to_utf8
from widemargin.io.scanning.pairs import LARGEST_INDEX

#: Characters of a faulty word that a message shows.
SHOWN = 40
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n)")


class Line(NamedTuple):
    number: int
    text: bytes
    #: The byte at which the next line starts.
    end: int


def read_text(path: StrPath) -> bytes:
    return to_utf8(Path(path).read_bytes())


def iter_lines(text: bytes, at: int = 0, first: int = 1) -> Iterator[Line]:
    """The lines that hold anything, without their comments. Line `first` starts at byte `at`."""
    for number, found in enumerate(_LINE.finditer(text, at), first):
        if content := found[1].partition(b"#")[0].strip():
            yield Line(number, content, found.end())


def show(word: bytes) -> str:
    return repr(word[:SHOWN].decode(errors="replace") + "..." * (len(word) > SHOWN))


def read_number(word: bytes, role: str) -> float:
    try:
        number = float(word)
    except ValueError:
        hint = " Numbers take a decimal point, and spaces go between them." * (b"," in word)
        raise ValueError(f"{role} is {show(word)}, which is not a number.{hint}") from None
    if not math.isfinite(number):
        raise ValueError(f"{role} is {show(word)}, which is not a finite number.")
    return number


def read_integer(word: bytes, role: str, least: int = 0, most: int = LARGEST_INDEX) -> int:
    digits = word[1:] if word[:1] in b"+-" else word
    if not digits.isdigit():
        raise ValueError(f"{role} is {show(word)}, which is not a whole number.")
    if len(digits) > SHOWN or not least <= int(word) <= most:
        raise ValueError(f"{role} is {show(word)}, outside the limits of {least:,} to {most:,}.")
    return int(word)


def format_numbers(numbers: Floats) -> str:
    """The shortest text that reads back exactly, with a space after each number."""
    return ("%r " * len(numbers) % tuple(numbers.tolist())).replace(".0 ", " ")
