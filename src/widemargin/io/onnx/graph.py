"""Write an ONNX graph as one writes NumPy: tensors with operators, and loops over functions."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

#: The first with `RegexFullMatch`.
OPSET = 20
#: A protocol buffer ends at 2 GiB, and the nodes need some of that.
MOST_BYTES = 2_000_000_000
#: The name of the dimension that the caller chooses.
ROWS = "rows"


def check_size(n_bytes: int) -> None:
    if n_bytes > MOST_BYTES:
        raise ValueError(
            f"An ONNX file cannot hold this model: its numbers take {n_bytes:,} bytes, and the "
            f"limit is {MOST_BYTES:,}."
        )


def _operator(kind: str) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda self, other: self.apply(kind, other)


def _reflected(kind: str) -> Callable[["Tensor", Any], "Tensor"]:
    return lambda self, other: self.graph.apply(kind, other, self)


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. ONNX converts no types, so write 1.0 beside floats and 1 beside ints."""

    graph: "Graph"
    name: str
    #: Makes NumPy leave `array * tensor` to `__rmul__`.
    __array_ufunc__ = None

    __add__, __radd__ = _operator("Add"), _reflected("Add")
    __sub__, __rsub__ = _operator("Sub"), _reflected("Sub")
    __mul__, __rmul__ = _operator("Mul"), _reflected("Mul")
    __truediv__, __pow__, __matmul__ = _operator("Div"), _operator("Pow"), _operator("MatMul")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")

    def apply(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.apply(kind, self, *others, **attributes)

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return self.apply("Cast", to=_element_type(dtype))

    def take(self, indices: Any, axis: int = 1) -> "Tensor":
        return self.apply("Gather", indices, axis=axis)

    def sum(self, axis: int = -1, keepdims: bool = False) -> "Tensor":
        return self.apply("ReduceSum", [axis], keepdims=int(keepdims))

    def argmax(self) -> "Tensor":
        """The position of each row's first largest entry."""
        return self.apply("ArgMax", axis=1, keepdims=0)

    def count_rows(self) -> "Tensor":
        """A vector of one entry, as the operators on shapes take it."""
        return self.apply("Shape", end=1)

    def repeat_for_rows(self, row: Any) -> "Tensor":
        """A matrix that has this row once for each row of the tensor."""
        return self.graph.apply("Expand", row, self.graph.join([self.count_rows(), [1]], axis=0))


class Graph:
    """Collects nodes. `input_names` are the user's, so the graph's own names keep clear of them."""

    def __init__(self, input_names: Iterable[str]) -> None:
        self._taken, self._numbers = set(input_names), itertools.count()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []
        self._n_bytes = 0

    def input(self, name: str, dtype: DTypeLike, width: int | None) -> Tensor:
        self._inputs.append(_describe(name, dtype, [ROWS, width]))
        return Tensor(self, name)

    def output(self, name: str, tensor: Tensor, dtype: DTypeLike, *width: int) -> None:
        name = self._free(name)
        self._nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(_describe(name, dtype, [ROWS, *width]))

    def constant(self, value: Any) -> Tensor:
        array, tensor = np.asarray(value), self._new("constant")
        self._n_bytes += array.nbytes
        check_size(self._n_bytes)
        self._constants.append(numpy_helper.from_array(array, tensor.name))
        return tensor

    def apply(self, kind: str, *inputs: Any, **attributes: Any) -> Tensor:
        """Add an operator. An input that is not a tensor becomes a constant."""
        return self._add(kind, inputs, 1, **attributes)[0]

    def join(self, parts: Sequence[Any], axis: int = 1) -> Tensor:
        return self.apply("Concat", *parts, axis=axis)

    def scan(
        self, step: Callable[..., list[Tensor]], state: Sequence[Any], items: Sequence[Any]
    ) -> list[Tensor]:
        """Call `step(*state, *item)` along the first axis of `items`, with matrices of floats.

        It returns the next state, and then any results, which come back stacked.
        """
        body = self._body(step, [self._matrix() for _ in (*state, *items)])
        inputs = [*state, *items]
        return self._add("Scan", inputs, len(body.output), body=body, num_scan_inputs=len(items))

    def repeat(
        self, step: Callable[[Tensor], tuple[Tensor, Tensor]], state: Tensor, most: int
    ) -> Tensor:
        """Replace the state by `step`'s second result until its first is false, or `most` times."""
        counters = [_describe(self._new("loop").name, kind, []) for kind in (np.int64, np.bool_)]
        body = self._body(lambda *inputs: step(inputs[-1]), [*counters, self._matrix()])
        return self.apply("Loop", most, True, state, body=body)

    def finish(self, name: str) -> ModelProto:
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(
            helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants),
            opset_imports=opsets,
            # The default is the installed library's newest, which runtimes may not know yet.
            ir_version=helper.find_min_ir_version_for(opsets),
            producer_name="widemargin",
        )

    def _add(self, kind: str, inputs: Sequence[Any], count: int, **attributes: Any) -> list[Tensor]:
        given = [(one if isinstance(one, Tensor) else self.constant(one)).name for one in inputs]
        results = [self._new(kind) for _ in range(count)]
        self._nodes.append(helper.make_node(kind, given, [r.name for r in results], **attributes))
        return results

    def _body(
        self, step: Callable[..., Sequence[Tensor]], inputs: list[ValueInfoProto]
    ) -> GraphProto:
        outer, self._nodes = self._nodes, []
        results = step(*(Tensor(self, one.name) for one in inputs))
        nodes, self._nodes = self._nodes, outer
        outputs = [helper.make_empty_tensor_value_info(result.name) for result in results]
        return helper.make_graph(nodes, self._new("body").name, inputs, outputs)

    def _matrix(self) -> ValueInfoProto:
        """An input of a loop's body: ONNX Runtime needs to know its rank."""
        return _describe(self._new("argument").name, float, [None, None])

    def _new(self, hint: str) -> Tensor:
        return Tensor(self, self._free(f"{hint}_{next(self._numbers)}"))

    def _free(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name


def _element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _describe(name: str, dtype: DTypeLike, shape: Sequence[int | str | None]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), shape)
