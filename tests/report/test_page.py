import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from widemargin import SVC, fit_table, write_report

SCRIPT = "<script>document.title='run'</script>"
SECTIONS = [
    "data",
    "errors",
    "boundary",
    "features",
    "suspects",
    "search",
    "certificate",
    "methods",
]


def make_table(kind):
    random, codes = np.random.default_rng(0), np.arange(45) % (3 if kind == "three" else 2)
    size = random.normal(size=45) + 2 * codes
    labels = np.array([SCRIPT, "$x_$", "_中文"])[codes]
    return pd.DataFrame(
        {
            "id": [f"<img src=x onerror=alert({k})>" for k in range(45)],
            f"$a_$ {SCRIPT}": size,
            "long" * 40: random.normal(size=45),
            "$y_$ </title><b>": size + random.normal(size=45) if kind == "quantity" else labels,
        }
    ).assign(**({"third": random.normal(size=45)} if kind == "three" else {}))


@pytest.fixture(scope="module", params=["two", "three", "quantity"])
def report(request, tmp_path_factory):
    study = fit_table(make_table(request.param), "$y_$ </title><b>", seed=7)
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(study, path, source=SCRIPT)
    return study, path


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


def test_the_page_has_every_section_and_escapes_names(report):
    study, path = report
    html = path.read_text(encoding="utf-8")
    is_regression = study.score.metric == "r2"
    assert re.findall(r'<h2 id="(\w+)"', html) == [
        name for name in SECTIONS if name != "boundary" or not is_regression
    ]
    assert (f"{study.score.value:.3f}" if is_regression else f"{study.score.value:.1%}") in html
    assert f"numpy {np.__version__}" in html
    assert "random seed 7" in html
    assert not re.search("<script|<img src=x|https?:", html)


def test_names_in_figures_are_text_and_not_mathematics(report):
    study, path = report
    images = re.findall(r'base64,([^"]+)"', path.read_text(encoding="utf-8"))
    texts = [
        text
        for image in images
        for text in ElementTree.fromstring(base64.b64decode(image)).itertext()
    ]
    assert any(("$y_$" if study.score.metric == "r2" else "$x_$") in text for text in texts)


@pytest.mark.parametrize("width", [360, 1200])
def test_a_browser_shows_it_all_and_runs_and_fetches_nothing(report, browser, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report[1].as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report[1].as_uri()]
    assert page.title() == "Predicting $y_$ </title><b>"
    assert SCRIPT in page.inner_text("body")
    assert page.evaluate("document.scripts.length") == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    sizes = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(sizes) == (2 if report[0].score.metric == "r2" else 3)
    assert min(sizes) > 0


def test_a_bare_model_is_sent_to_fit_table(tmp_path):
    with pytest.raises(TypeError, match=r"study that fit_table returns.*got SVC"):
        write_report(SVC(), tmp_path / "report.html")
    assert not list(tmp_path.iterdir())
