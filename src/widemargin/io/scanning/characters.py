"""Text as the loops take it: UTF-8, with a line feed at the end that stops every search."""

from typing import Any, TypeAlias

import webencodings

from widemargin.io.scanning.running import step

#: An array, or a memory view of one.
Buffer: TypeAlias = Any

TAB, LINE_FEED, RETURN, SPACE, QUOTE, HASH, COLON = b'\t\n\r "#:'
PLUS, MINUS, POINT, COMMA, ZERO, NINE, SMALL_E, CAPITAL_E = b"+-.,09eE"


def to_utf8(content: bytes, encoding: str = "utf-8", errors: str = "replace") -> bytes:
    if encoding != "utf-8" or not content.isascii():  # Two copies take as long as the reading.
        content = webencodings.decode(content, encoding, errors)[0].encode()
    return content if content.endswith(b"\n") else content + b"\n"


@step
def is_break(byte: int) -> bool:
    return (byte == LINE_FEED) | (byte == RETURN)


@step
def ends_line(text: Buffer, at: int) -> bool:
    """A return and a line feed end one line together."""
    return text[at] == LINE_FEED or (text[at] == RETURN and text[at + 1] != LINE_FEED)
