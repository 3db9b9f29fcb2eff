"""The model file: a zip of `model.json` and `arrays/N.npy`, with no pickle."""

import json
import math
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from widemargin.arrays import split_range
from widemargin.estimators.parameters import RULES
from widemargin.io.atomic import StrPath, replacing
from widemargin.io.consistency import check_consistent
from widemargin.io.records import Decoder, Encoder, UnknownKindError

FORMAT = "widemargin model"
#: Goes up when an older release could not read a new file rightly.
VERSION = 1
MANIFEST = "model.json"
#: What a file may unpack to, unless the caller allows more.
MAX_BYTES = 2 << 30
#: Parsed JSON takes many times its size, so it has a smaller share of that limit.
MANIFEST_SHARE = 1 / 32
#: An array is read in pieces that stay in the cache for their checksum.
BYTES_AT_ONCE = 1 << 18
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


class ModelFileError(ValueError):
    """A file that cannot be loaded as a model."""


def save(model: Any, path: StrPath) -> None:
    """Write an estimator, a kernel or a table model to a file, whole or not at all.

    A callable kernel or score is refused, since the file holds no code.

    Examples
    --------
    >>> import tempfile
    >>> import widemargin
    >>> model = widemargin.SVC().fit([[0], [1]], ["no", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     widemargin.save(model, f"{folder}/model.wm")
    ...     widemargin.load(f"{folder}/model.wm").predict([[0.9]]).tolist()
    ['yes']
    """
    with replacing(path) as file:
        write_model(model, file)


def write_model(model: Any, file: BinaryIO) -> None:
    if not isinstance(model, BaseEstimator):
        hint = " Pass its `model`." if hasattr(model, "model") else ""
        raise TypeError(f"A model file holds an estimator, not a {type(model).__name__}.{hint}")
    encoder = Encoder()
    content = encoder.encode(model, type(model).__name__)
    manifest = json.dumps({"format": FORMAT, "version": VERSION, "model": content})
    # Members that are opened by name carry no date, so equal models make equal files.
    # They are not compressed, which would take several times as long to write and to read.
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open(MANIFEST, "w") as member:
            member.write(manifest.encode())
        for number, array in enumerate(encoder.arrays):
            with archive.open(_array_name(number), "w", force_zip64=True) as member:
                # `write_array` would copy the numbers first.
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                member.write(array.ravel("A").view(np.uint8).data)


def load(path: StrPath, *, device: str = "cpu", max_bytes: int = MAX_BYTES) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run.

    Parameters
    ----------
    device : str, default="cpu"
        Where the model predicts, wherever it was fitted.
    max_bytes : int, default=2 GiB
        A file that would unpack to more is refused before it is unpacked.
    """
    if not RULES["device"].allows(device):
        raise ValueError(f"device must be {RULES['device'].wording}; got {device!r}.")
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, device, max_bytes)
        except ModelFileError as error:
            raise ModelFileError(f"{path} {error}") from None
        except UnknownKindError as error:
            raise ModelFileError(
                f"{path} holds a {str(error)[:60]!r}, which this widemargin does not know. "
                "It may be from a newer one: upgrade."
            ) from None
        except _DAMAGE as error:
            raise ModelFileError(
                f"{path} is cut short, damaged or not a widemargin model ({str(error)[:200]!r})."
            ) from error


def _read(archive: zipfile.ZipFile, device: str, max_bytes: int) -> Any:
    if MANIFEST not in archive.namelist():
        raise ModelFileError(f"is not a widemargin model: it has no {MANIFEST}.")
    _check_size("contents", sum(member.file_size for member in archive.infolist()), max_bytes)
    size = archive.getinfo(MANIFEST).file_size
    _check_size(f"a {MANIFEST}", size, int(max(max_bytes, MAX_BYTES) * MANIFEST_SHARE))
    with archive.open(MANIFEST) as member:
        manifest = json.loads(member.read(size))
    if manifest.get("format") != FORMAT:
        raise ModelFileError("is not a widemargin model.")
    if manifest["version"] > VERSION:
        raise ModelFileError(
            f"is from a newer widemargin: its format is version {manifest['version']}, and this "
            f"one reads up to {VERSION}. Upgrade widemargin."
        )
    decoder = Decoder(lambda number: _read_array(archive, number, max_bytes), device)
    model = decoder.decode(manifest["model"])
    check_consistent(model)
    return model


def _read_array(archive: zipfile.ZipFile, number: int, max_bytes: int) -> NDArray[Any]:
    """NumPy's own reader would allocate what a header declares, unchecked."""
    entry = archive.getinfo(_array_name(number))
    with archive.open(entry) as member:
        if npy.read_magic(member) != (1, 0):
            raise ValueError(f"{entry.filename} is in another version of NumPy's format")
        shape, is_fortran, dtype = npy.read_array_header_1_0(member)
        declared = math.prod(shape) * max(dtype.itemsize, 1)
        _check_size("an array", declared, max_bytes)
        if dtype.hasobject or member.tell() + declared != entry.file_size:
            raise ValueError(f"{entry.filename} does not hold the numbers that it declares")
        raw = np.empty(declared, np.uint8)
        for span in split_range(declared, BYTES_AT_ONCE):
            raw.data[span] = member.read(span.stop - span.start)
    return np.ndarray(shape, dtype, raw, order="F" if is_fortran else "C")


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise ModelFileError(
            f"declares {what} of {size:,} bytes, past the limit of {limit:,}. If you trust the "
            "file, raise max_bytes in widemargin.load."
        )


def _array_name(number: int) -> str:
    return f"arrays/{number:d}.npy"
