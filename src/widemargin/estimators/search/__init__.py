"""Choose C and gamma by cross-validation, with the kernel work shared between all the fits."""

from widemargin.estimators.search.estimators import SVCCV, SVRCV

__all__ = ["SVCCV", "SVRCV"]
