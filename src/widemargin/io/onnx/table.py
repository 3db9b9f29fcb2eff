"""A table model's preprocessing: an input for each column, filled, scaled and encoded."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from widemargin.io.onnx.graph import Graph, Tensor
from widemargin.workflow.preprocessing import Encoding, Preprocessing
from widemargin.workflow.text import NO_VALUE, loose

#: `\s` is only ASCII to the runtimes' regular expressions, and spreadsheets use the others too.
SPACE = "[\\s\xa0\u2000-\u200a\u202f\u3000]"


def read_features(graph: Graph, record: Preprocessing, dtype: DTypeLike) -> Tensor:
    """`Preprocessing.apply`, for columns that are the graph's inputs."""
    parts = []
    if record.number_columns:
        columns = [graph.input(name, dtype, 1) for name in record.number_columns]
        numbers = graph.join(columns).astype(float)
        filled = numbers.apply("IsNaN").apply("Where", record.fills, numbers)
        parts.append((filled - record.centres) / record.scales)
    parts += [_encode(graph.input(one.column, str, 1), one) for one in record.encodings]
    return graph.join(parts)


def _encode(cells: Tensor, encoding: Encoding) -> Tensor:
    alike = Counter(map(loose, encoding.categories + encoding.others))
    patterns = [
        _any_spelling(category) if alike[loose(category)] == 1 else _one_of([category])
        for category in encoding.categories
    ]
    indicators = cells.graph.join([_matches(cells, pattern) for pattern in patterns])
    fill = np.array([category == encoding.fill for category in encoding.categories], float)
    return _matches(cells, _one_of(NO_VALUE)).apply("Where", fill, indicators.astype(float))


def _matches(cells: Tensor, pattern: str) -> Tensor:
    return cells.apply("RegexFullMatch", pattern=f"{SPACE}*{pattern}{SPACE}*")


def _any_spelling(category: str) -> str:
    """A pattern for the category in any letter case, with or without a final point."""
    plain = loose(category)
    ending = r"(?:\.0*)?" if plain[-1:].isdigit() else r"\.?"
    return f"(?i:{_one_of([category, category.removesuffix('.'), plain])}){ending}"


def _one_of(texts: Iterable[str]) -> str:
    """A pattern for these texts, however wide their spaces and whether accents are composed."""
    forms = {form for text in texts for form in (text, unicodedata.normalize("NFD", text))}
    choices = (f"{SPACE}+".join(map(re.escape, form.split())) for form in sorted(forms))
    return f"(?:{'|'.join(choices)})"
