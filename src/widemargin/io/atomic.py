"""Write a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

_drafts: set[Path] = set()


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` only if the block ends without error."""
    check_outputs([path])
    if Path(path).exists() and not Path(path).is_file():  # A pipe or a device is not replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    final = Path(path).resolve()
    draft = final.with_name(f".widemargin-{secrets.token_hex(8)}.part")
    _drafts.add(draft)
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.remove(draft)


def discard_drafts() -> None:
    """Remove every unfinished file, for a process that is about to end without unwinding."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is in use."""
    taken = {Path(path): "an input" for path in inputs}
    for path in (Path(output) for output in outputs if output is not None):
        for other, role in taken.items():
            if _is_same(path, other):
                raise ValueError(f"{path} is also {role}, and would be replaced. Name a new file.")
        folder = path.resolve().parent
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder. Name a file to write.")
        if not path.exists() and not folder.is_dir():
            raise FileNotFoundError(f"{path} cannot be written: there is no folder {path.parent}.")
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise PermissionError(f"{path} cannot be written: permission denied.")
        taken[path] = "another output"


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
