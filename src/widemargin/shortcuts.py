"""Steps of Numba's that our functions do without, so as to compile and to load sooner.

They change how long that takes, and not what the code means. The private names are those of
`numba.core.codegen` and `numba.core.caching`.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import ir
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.runtime import rtsys
from numba.core.typed_passes import InlineOverloads
from numba.core.untyped_passes import InlineClosureLikes, IRProcessing
from numba.extending import intrinsic


class QuickCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        kind = _Part if self.state.flags.no_cpython_wrapper else _Whole
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.add_pass_after(_PlainExtremes, IRProcessing)
        if self.state.flags.no_rewrites:  # Plain loops, with no closures or overloads to inline.
            unneeded = InlineClosureLikes, InlineOverloads
            pipeline.passes[:] = [one for one in pipeline.passes if one[0] not in unneeded]
        pipeline.finalize()
        return [pipeline]


class _Whole(JITCodeLibrary):
    """A function that Python calls. LLVM optimises it once, together with its callees."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout


class _Part(_Whole):
    """A callee, which Numba would optimise and emit alone, and then again in each caller."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps a copy for the callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # For which no code is emitted.
        super()._finalize_final_module()


def _choice(beats: Callable[[Any, Any], bool]) -> Any:
    @intrinsic
    def choose(typing: Any, first: Any, second: Any) -> Any:
        kind = typing.unify_types(first, second)

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            return builder.select(compare(builder, args[::-1]), args[1], args[0])

        return kind(kind, kind), emit

    return choose


_CHOICES = {"min": _choice(operator.lt), "max": _choice(operator.gt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _PlainExtremes(FunctionPass):
    """`min` and `max` of two numbers as one choice: Numba compiles each as a function."""

    _name = "widemargin_plain_extremes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                called = state.func_ir.get_definition(call.func)
                if (
                    isinstance(called, ir.Global)
                    and called.name in _CHOICES
                    and len(call.args) == 2
                ):
                    called.value = _CHOICES[called.name]
        return True


class LeanCache(FunctionCache):
    """Code that allocates nothing runs without Numba's compiler, so that is not loaded for it."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # A callee may have been compiled with reference counts.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
