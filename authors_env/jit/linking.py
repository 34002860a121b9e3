"""Compiles each entry point, with all that it calls, as one unit.

Left alone, Numba optimises every function and makes machine code of it, then does both again inside each caller, and
inside each caller's caller. Here a function that only compiled code calls stops at LLVM's intermediate form.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, compiler_machinery

# Numba's passes for closures, `with` blocks, array expressions and inlining of its own. Kernels use none of these.
_IDLE_PASSES = {"with_lifting", "inline_closure_likes", "inline_inlinables", "inline_overloads", "nopython_rewrites"}


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Nothing is optimised before the whole unit is."""
        module.data_layout = self._codegen._data_layout


class _Fragment(_Library):
    """One function's intermediate code, and the list of what it calls."""

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Unit(_Library):
    """An entry point. Each fragment that it reaches is linked once, and is private to it."""

    _linking_libraries: list[Any]

    def finalize(self) -> None:
        self._exported = {function.name for function in self.get_defined_functions()}
        reached = list(dict.fromkeys(self._linking_libraries))
        for library in reached:
            if isinstance(library, _Fragment):
                reached += [callee for callee in dict.fromkeys(library._linking_libraries) if callee not in reached]
        self._linking_libraries = reached
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.name not in self._exported:
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _OfferToCallers(compiler_machinery.AnalysisPass):
    """Numba finds a callee by its machine code, so a fragment needs something to stand for that."""

    _name = "authors_env_offer_to_callers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.cr = state.cr._replace(entry_point=object())
        state.targetctx.insert_user_function(state.cr.entry_point, state.cr.fndesc, [state.library])
        return False


def _passes(state: Any, *more: Any) -> Any:
    manager = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
    manager.passes = [(step, text) for step, text in manager.passes if step.name() not in _IDLE_PASSES]
    for step in more:
        manager.add_pass(step)
    manager.finalize()
    return manager


class FragmentCompiler(compiler.CompilerBase):
    """Compiles a function as far as LLVM's intermediate form, for its callers to link."""

    def define_pipelines(self) -> list[Any]:
        self.state.flags.no_compile = True
        self.state.library = _Fragment(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return [_passes(self.state, _OfferToCallers)]


class UnitCompiler(compiler.CompilerBase):
    """Compiles an entry point, with every fragment that it reaches, to machine code."""

    def define_pipelines(self) -> list[Any]:
        self.state.library = _Unit(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return [_passes(self.state)]
