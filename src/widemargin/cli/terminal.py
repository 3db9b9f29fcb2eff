"""Printing that leaves a terminal as it was."""

import json
import os
import re
import sys
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str, stream: TextIO | None = None) -> None:
    """Print text with its control characters spelled out, whatever the stream can encode."""
    stream = stream or sys.stdout
    shown = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def say_json(description: dict[str, Any]) -> None:
    print(json.dumps(description, indent=2, default=str))


def warn(text: str) -> None:
    say(f"WARNING: {text}", sys.stderr)


def show_cursor() -> None:
    """A progress bar hides it, and one that is cut short cannot bring it back."""
    if sys.stderr.isatty():
        os.write(sys.stderr.fileno(), b"\x1b[?25h\n")
