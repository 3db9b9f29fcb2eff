"""Have LLVM optimise and emit each function once, as part of the one that Python calls.

Left alone, Numba does both for every function, and again within each of its callers. These classes
override steps of `numba.core.codegen` that change how long a compilation takes, not what it means.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Whole(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module repeat all that these would do."""
        module.data_layout = self.codegen._data_layout


class _Part(_Whole):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps a copy for the callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # For which no code is emitted.
        super()._finalize_final_module()


class OnePassCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        kind = _Part if self.state.flags.no_cpython_wrapper else _Whole
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
