"""A model as JSON and arrays, and back, without running anything that a file names.

Plain values stand for themselves. Anything else is an object with one key, which says its kind.
A class is rebuilt only if it is listed here, by filling in its attributes.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

#: The classes that a file may name, by their modules.
CLASSES = {
    "estimators.classifiers": ["SVC", "NuSVC"],
    "estimators.linear": ["LinearSVC", "LinearSVR"],
    "estimators.one_class": ["OneClassSVM"],
    "estimators.regressors": ["SVR", "NuSVR"],
    "estimators.search": ["SVCCV", "SVRCV"],
    "kernels": [
        *("Linear", "Polynomial", "RBF", "Laplacian", "Sigmoid", "Spectrum"),
        *("Sum", "Product", "Scaled", "Precomputed"),
    ],
    "optimize.history": ["History"],
    "problem": ["Certificate", "Rounds"],
    "workflow.model": ["TableModel"],
    "workflow.preprocessing": ["Preprocessing", "Encoding"],
}
_MODULES = {name: module for module, names in CLASSES.items() for name in names}
_SPARSE = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}


@cache
def _find_class(name: str) -> type | None:
    return (
        getattr(import_module(f"widemargin.{_MODULES[name]}"), name) if name in _MODULES else None
    )


@cache
def _parameters(kind: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(kind).parameters)


def _find_splitter(name: str) -> type | None:
    if not name.endswith(("Fold", "Split", "Out")):
        return None
    from sklearn import model_selection  # It is slow to load.

    return getattr(model_selection, name) if name in model_selection.__all__ else None


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        # An array that two attributes share is stored once.
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any, where: str) -> Any:
        """`where` names the value, should it have to be refused."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if hasattr(value, "_asdict"):
            return self._encode_object(value, where)
        if isinstance(value, list | tuple):
            items = [self.encode(item, where) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, Mapping):
            return {"dict": [self.encode(list(pair), where) for pair in value.items()]}
        if isinstance(value, np.ndarray):
            return self._encode_array(value, where)
        if sparse.issparse(value):
            rows = value.tocsr()
            parts = type(rows).__name__, rows.data, rows.indices, rows.indptr, rows.shape
            return {"sparse": self.encode(list(parts), where)}
        if isinstance(value, np.random.RandomState):
            return {"random": self.encode(value.get_state(), where)}
        if hasattr(value, "to_numpy") or isinstance(value, range):  # Such as a Series of strings.
            return self.encode(np.asarray(value), where)
        return self._encode_object(value, where)

    def _encode_array(self, array: NDArray[Any], where: str) -> Any:
        if array.dtype.kind in "OT":
            return {"objects": self.encode([array.shape, array.ravel().tolist()], where)}
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"array": self._numbers[id(array)]}

    def _encode_object(self, value: Any, where: str) -> Any:
        kind: type = type(value)
        if _find_splitter(kind.__name__) is kind:
            # A repeated splitter keeps some of its arguments in `cvargs`.
            state = vars(value) | getattr(value, "cvargs", {})
            arguments = {name: state[name] for name in _parameters(kind)}
            return {"splitter": [kind.__name__, self._encode_state(arguments, where)]}
        if _find_class(kind.__name__) is kind:
            state = value._asdict() if issubclass(kind, tuple) else vars(value).copy()
            state.pop("device", None)  # Where a model was fitted is no part of it.
            return {"object": [kind.__name__, self._encode_state(state, where)]}
        name = getattr(value, "__qualname__", kind.__name__)
        if callable(value):
            raise ValueError(
                f"{where} is the callable {name!r}, and a model file holds no code. Use a name "
                "or an object from widemargin.kernels in its place, or save it with pickle."
            )
        raise ValueError(f"{where} is a {name}, which a model file cannot hold.")

    def _encode_state(self, state: Mapping[str, Any], where: str) -> dict[str, Any]:
        return {name: self.encode(item, f"{where}.{name}") for name, item in state.items()}


class UnknownKindError(ValueError):
    """The file names something that this release does not have."""


class Decoder:
    def __init__(self, read_array: Callable[[int], NDArray[Any]], device: str) -> None:
        self._read_array, self._device = cache(read_array), device

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        [(kind, content)] = node.items()
        match kind:
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.decode(content))
            case "dict":
                return dict(self.decode(content))
            case "array":
                return self._read_array(content)
            case "objects":
                shape, items = self.decode(content)
                return np.fromiter(items, object).reshape(shape)
            case "sparse":
                name, data, indices, indptr, shape = self.decode(content)
                matrix = _SPARSE[name]((data, indices, indptr), shape)
                matrix.check_format(full_check=True)
                return matrix
            case "random":
                generator = np.random.RandomState()
                generator.set_state(self.decode(content))
                return generator
            case "splitter" if splitter := _find_splitter(content[0]):
                return splitter(**self._decode_state(content[1]))
            case "object" if found := _find_class(content[0]):
                return self._rebuild(found, self._decode_state(content[1]))
        raise UnknownKindError(content[0] if kind in ("object", "splitter") else kind)

    def _decode_state(self, state: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(item) for name, item in state.items()}

    def _rebuild(self, kind: Any, state: dict[str, Any]) -> Any:
        """A parameter or field that is newer than the file takes its default."""
        if dataclasses.is_dataclass(kind) or issubclass(kind, tuple):
            return kind(**state)
        parameters = _parameters(kind)
        if hidden := [name for name in state if callable(getattr(kind, name, None))]:
            raise ValueError(f"{kind.__name__} has no attribute {hidden[0]!r} to fill in")
        if "device" in parameters:
            state["device"] = self._device
        rebuilt = kind(**{name: state[name] for name in parameters if name in state})
        vars(rebuilt).update(state)
        return rebuilt
