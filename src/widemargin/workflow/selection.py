"""Keep the features that tell most about the target, each judged alone."""

import numpy as np

from widemargin.arrays import Floats, Mask
from widemargin.workflow.targets import Target


def select_features(X: Floats, target: Target, count: int) -> Mask:
    """The features with the largest share of their variance explained by the target.

    That is the order of the F statistic, of a one-way ANOVA or of a straight line.
    """
    if target.classes is None:
        design = (target.numbers - target.numbers.mean())[None]
    else:
        design = (target.numbers == np.arange(len(target.classes))[:, None]).astype(float)
    sizes = (design**2).sum(axis=1)
    centred = X - X.mean(axis=0)
    explained = (1 / np.where(sizes > 0, sizes, 1)) @ (design @ centred) ** 2
    total = np.einsum("ij,ij->j", centred, centred)
    share = np.divide(explained, total, out=np.zeros(len(total)), where=np.ptp(X, axis=0) > 0)
    chosen = np.zeros(len(share), bool)
    chosen[np.argsort(-share, kind="stable")[:count]] = True
    return chosen
