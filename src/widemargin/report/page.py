"""One HTML file, with nothing to fetch and no script, that tells a study to a non-programmer."""

import jinja2

from widemargin.io.atomic import StrPath, replacing
from widemargin.report.figures import draw_figures
from widemargin.threads import single_threaded_blas
from widemargin.workflow import findings
from widemargin.workflow.study import Study
from widemargin.workflow.summary import MEASURES, show
from widemargin.workflow.text import count_of

#: The rows of a list that a reader will look through.
MOST_LISTED = 15
#: With more classes than this, a confusion matrix gives way to a row for each class.
MOST_IN_MATRIX = 30
KERNELS = {"linear": "linear", "rbf": "radial (RBF)", "poly": "cubic polynomial"}


def write_report(study: Study, path: StrPath, source: str | None = None) -> None:
    """Write the report of what `fit_table` returned. `source` is the name of the table."""
    if not isinstance(study, Study):
        raise TypeError(
            "A report needs the study that fit_table returns, which has the data and the held-out "
            f"scores; got {type(study).__name__}. widemargin.plot draws a model alone."
        )
    with replacing(path) as file:
        file.write(render(study, source).encode())


def render(study: Study, source: str | None = None) -> str:
    X = study.model.preprocessing_.apply(study.data.cells)
    has_classes, searches = study.data.target.classes is not None, study.tuning.searches
    with single_threaded_blas:
        return _TEMPLATE.render(
            source=source,
            about=study.to_dict(),
            score=study.score,
            model=study.model,
            data=study.data,
            rounds=len(study.rounds),
            searches=searches,
            grids={name: findings.search_scores(study, one) for name, one in searches.items()},
            has_classes=has_classes,
            confusion=findings.confusion(study) if has_classes else None,
            features=findings.leading_features(study, X, MOST_LISTED),
            suspects=findings.suspects(study, MOST_LISTED),
            figures=draw_figures(study, X),
        )


def _compile_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("widemargin.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"MEASURES": MEASURES, "KERNELS": KERNELS, "show": show}
    environment.globals |= {"count_of": count_of, "MOST_IN_MATRIX": MOST_IN_MATRIX}
    return environment.get_template("page.html")


_TEMPLATE = _compile_template()
