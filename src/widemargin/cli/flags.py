"""LIBSVM's style of command line, where `-w-1 5`, `-l -1` and `-h 0` are all options."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Flag(NamedTuple):
    read: Callable[[str], Any]
    #: What `read` accepts, for the message when it does not.
    wording: str
    n_values: int = 1


def number(wording: str, test: Callable[[Any], bool] = math.isfinite, kind: type = float) -> Flag:
    def read(word: str) -> Any:
        if not test(value := kind(word)):
            raise ValueError
        return value

    return Flag(read, wording)


def below(limit: int) -> Flag:
    return number(f"a whole number from 0 to {limit - 1}", lambda n: 0 <= n < limit, int)


SWITCH = Flag(str, "", n_values=0)
FILE = Flag(str, "a file's name")
NUMBER = number("a number")
POSITIVE = number("a number above 0", lambda x: 0 < x < math.inf)
NOT_NEGATIVE = number("a number of 0 or more", lambda x: 0 <= x < math.inf)


def parse(
    words: list[str], flags: Mapping[str, Flag], usage: str, n_files: range
) -> tuple[list[tuple[str, Any]], list[str]]:
    """Return each flag with its value, and the files. A key such as "-w*" takes any ending."""
    found, files, rest = [], [], iter(words)
    for word in rest:
        if not word.startswith("-"):
            files.append(word)
            continue
        if (flag := flags.get(word) or flags.get(f"{word[:2]}*")) is None:
            raise ValueError(f"There is no option {word!r}. Add --help to see them all.")
        values = [next(rest, "") for _ in range(flag.n_values)]
        try:
            if not all(values):
                raise ValueError
            read = [flag.read(value) for value in values]
        except ValueError:
            given = " ".join(values).strip()
            raise ValueError(f"{word} takes {flag.wording}; got {given!r}.") from None
        found.append((word, read[0] if flag.n_values == 1 else read))
    if len(files) not in n_files:
        raise ValueError(
            f"Expected [options] {usage}, but got {len(files)} file names. See --help."
        )
    return found, files
