"""Ask for memory ahead of its use. The processor cannot foresee rows that come in random order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, int32_t, voidptr_t
from numba.extending import intrinsic

from widemargin.compiling import inlined

CACHE_LINE = 64
#: LLVM's words for a read, of data, that every level of the cache should keep.
READ, EVERY_LEVEL, DATA = 0, 3, 1


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        element = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        manner = map(int32_t, (READ, EVERY_LEVEL, DATA))
        builder.call(function, [builder.bitcast(element, voidptr_t), *manner])

    return types.void(array, types.intp), emit


@inlined
def prefetch_span(array: Any, begin: int, end: int) -> None:
    step = CACHE_LINE // array.itemsize
    for at in range(np.int64(begin), np.int64(end) + step - 1, step):
        prefetch(array, at)
