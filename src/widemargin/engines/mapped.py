"""A kernel with a sparse feature map is the linear kernel on those features, on any engine."""

from collections.abc import Callable, Sequence

from widemargin.arrays import Data, Floats
from widemargin.engines.interface import Accuracy, Engine, Outcome, State
from widemargin.kernels import Vectoriser
from widemargin.problem import Batch, DualProblem, Expansion


class MappedEngine:
    def __init__(self, linear: Engine, vectorise: Vectoriser) -> None:
        self._linear, self._vectorise = linear, vectorise

    def run(
        self, problems: Sequence[DualProblem], solve: Callable[[Batch, State], list[Outcome]]
    ) -> list[Outcome]:
        return self._linear.run(problems, solve)

    def decide(self, X: Data, expansion: Expansion, accuracy: Accuracy) -> Floats:
        return self._linear.decide(self._vectorise(X), expansion, accuracy)
