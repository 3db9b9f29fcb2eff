"""A pytest plugin that puts our classes in place of scikit-learn's, for its own tests to meet."""

from fnmatch import fnmatchcase

import pytest
import sklearn.svm

import widemargin
from tests.migration.differences import BY_ROUNDING, EXPECTED_FAILURES

for name in ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"):
    setattr(sklearn.svm, name, getattr(widemargin, name))


def pytest_collection_modifyitems(items):
    for pattern, reason in (EXPECTED_FAILURES | BY_ROUNDING).items():
        # Only * is a wildcard: brackets hold a test's parameters.
        matching = [item for item in items if fnmatchcase(item.name, pattern.replace("[", "[[]"))]
        if not matching:
            raise pytest.UsageError(f"No test matches the expected failure {pattern}.")
        for item in matching:
            item.add_marker(pytest.mark.xfail(reason=reason, strict=pattern not in BY_ROUNDING))
