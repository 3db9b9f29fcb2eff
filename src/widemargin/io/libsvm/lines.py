"""The lines and the words that all of LIBSVM's files are made of, and their faults."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import webencodings

from widemargin.arrays import Floats
from widemargin.io.atomic import StrPath

#: A fit holds a few numbers for every column, used or not.
LARGEST_INDEX = 100_000_000
#: Characters of a faulty word that a message shows.
SHOWN = 40


class Line(NamedTuple):
    number: int
    text: bytes


def read_lines(path: StrPath) -> list[bytes]:
    return split_lines(Path(path).read_bytes())


def split_lines(content: bytes) -> list[bytes]:
    """Every line, without its comment."""
    text = re.sub(rb"#[^\r\n]*", b" ", webencodings.decode(content, "utf-8")[0].encode())
    return list(map(bytes.strip, text.splitlines()))


def numbered(lines: Iterable[bytes]) -> Iterator[Line]:
    """The lines that hold anything."""
    return (Line(number, text) for number, text in enumerate(lines, 1) if text)


def show(word: bytes) -> str:
    return repr(word[:SHOWN].decode(errors="replace") + "..." * (len(word) > SHOWN))


def read_number(word: bytes, role: str) -> float:
    try:
        number = float(word.replace(b"_", b"?"))  # Python would read 1_2 as 12.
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
