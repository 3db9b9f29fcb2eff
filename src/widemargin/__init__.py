"""Support vector machines and the optimisers that train them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from widemargin import collector

if TYPE_CHECKING:
    from widemargin.analysis.margins import margins as margins
    from widemargin.estimators.classifiers import SVC as SVC
    from widemargin.estimators.classifiers import NuSVC as NuSVC
    from widemargin.estimators.linear import LinearSVC as LinearSVC
    from widemargin.estimators.linear import LinearSVR as LinearSVR
    from widemargin.estimators.one_class import OneClassSVM as OneClassSVM
    from widemargin.estimators.regressors import SVR as SVR
    from widemargin.estimators.regressors import NuSVR as NuSVR
    from widemargin.estimators.search import SVCCV as SVCCV
    from widemargin.estimators.search import SVRCV as SVRCV
    from widemargin.estimators.unbounded import NotSeparableError as NotSeparableError
    from widemargin.io.libsvm.data import read_libsvm as read_libsvm
    from widemargin.io.libsvm.data import write_libsvm as write_libsvm
    from widemargin.io.libsvm.models import load_libsvm as load_libsvm
    from widemargin.io.libsvm.models import save_libsvm as save_libsvm
    from widemargin.io.model_file import load as load
    from widemargin.io.model_file import save as save
    from widemargin.io.onnx import to_onnx as to_onnx
    from widemargin.io.tables.reading import read_table as read_table
    from widemargin.problem import Certificate as Certificate
    from widemargin.report.page import write_report as write_report
    from widemargin.workflow.model import TableModel as TableModel
    from widemargin.workflow.study import fit_table as fit_table

# Each name loads on first use, so that the optimisers and `--help` do not wait for scikit-learn.
_HOMES = {
    "SVC": "estimators.classifiers",
    "NuSVC": "estimators.classifiers",
    "SVR": "estimators.regressors",
    "NuSVR": "estimators.regressors",
    "OneClassSVM": "estimators.one_class",
    "LinearSVC": "estimators.linear",
    "LinearSVR": "estimators.linear",
    "SVCCV": "estimators.search",
    "SVRCV": "estimators.search",
    "NotSeparableError": "estimators.unbounded",
    "Certificate": "problem",
    "margins": "analysis.margins",
    "read_libsvm": "io.libsvm.data",
    "write_libsvm": "io.libsvm.data",
    "load_libsvm": "io.libsvm.models",
    "save_libsvm": "io.libsvm.models",
    "load": "io.model_file",
    "save": "io.model_file",
    "to_onnx": "io.onnx",
    "read_table": "io.tables.reading",
    "TableModel": "workflow.model",
    "fit_table": "workflow.study",
    "write_report": "report.page",
}
_MODULES = ["kernels", "optimize", "plot"]
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"widemargin.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'widemargin' has no attribute {name!r}")
    with collector.paused():
        found = globals()[name] = getattr(import_module(f"widemargin.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
