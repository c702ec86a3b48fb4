import html
import re

import pytest

from evostudy.pipeline.evidence._record import FinalRecord, Opening
from evostudy.pipeline.evidence.report.analysis import _study
from evostudy.pipeline.evidence.report.page import _render
from tests.pipeline.evidence.report.studies import FAILED, Study, simulated, with_every_section

MARKUP = '<img src=x onerror=alert(1)>"</pre></title><script>alert(2)</script>{{7*7}}'


def verdict_of(study):
    page = study.derive(figures=True)["report.html"].decode()
    section = page.partition('<section id="verdict">')[2].partition("</section>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", section)).split())


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ({"a": [5, 6, 7, 8], "b": [1, 2, 3, 4]}, "b beats a on f. A run of b does better than"),
        ({"a": [1, 2, 3], "b": [4, 5, 6]}, "Against b, a verdict would take at least 4 seeds."),
        ({"a": [1, 3, 5, 7], "b": [2, 4, 6, 8]}, "Inconclusive on f: a ranks first, but no test"),
        ({"a": [1, 1, 1, 1], "b": [1, 1, 1, 1]}, "Inconclusive on f: a and b share first place."),
        ({"a": [FAILED], "b": [FAILED]}, "Inconclusive on f: no arm has a result."),
        ({"a": [None], "b": [None]}, "This report is partial: it lacks 2 of 2 runs"),
        ({"a": [1, 2, 3]}, "a has no rival on f. Its median objective on f is 2 [1, 3]."),
        (
            {"a": range(0, 10, 2), "b": range(1, 11, 2), "c": range(20, 25)},
            "a ranks first on f, and beats c.",
        ),
    ],
)
def test_the_verdict_claims_what_the_tests_support(runs, expected):
    study = Study()
    for arm, values in runs.items():
        study.add(arm, "f", *values)
    verdict = verdict_of(study)
    assert expected in verdict
    assert "equal" not in verdict


def test_a_verdict_from_more_problems_is_not_claimed_for_fewer():
    study = Study().add("a", "f", 1, 2, 3, 5).add("b", "f", 4, 6, 7, 8).add("c", "g", *[20] * 8)
    study.add("a", "g", *range(8)).add("b", "g", *range(8, 16))
    assert "a ranks first on f, and beats b across all the problems that" in verdict_of(study)


def test_the_verdict_carries_its_caveats():
    opening = Opening("key", 2, "2027-01-01", "example", ["f"], "", "", "", "a second look")
    study = Study(final=FinalRecord("withheld", "The plan has changed.", [opening]))
    study.arm("control", parameters={"model": {"kind": "mutator"}}, evaluations=50)
    study.arm("old", "superseded").add("control", "f", 1).add("a", "f", FAILED).add("old", "f", 1)
    verdict = verdict_of(study)
    for caveat in (
        "1 of 2 runs failed",
        "compared at the smallest: f (50 evaluations)",
        "Excluded from every comparison: old",
        "No language model is behind control",
        "The plan has changed.",
        "opened 2 times",
    ):
        assert caveat in verdict


def test_a_large_study_features_some_problems_and_names_figures_that_do_not_fit(monkeypatch):
    monkeypatch.setattr(_study, "MAX_FEATURED_PROBLEMS", 3)
    study = simulated(2, 6, 2)
    limit = len(study.derive(figures=True)["report.html"]) - 1
    monkeypatch.setattr(_render, "_PAGE_BYTES", limit)
    files = study.derive(figures=True)
    page = files["report.html"]
    assert len(page) <= limit
    assert b"features 3 evenly spaced problems of the 6" in page
    assert b"See <code>figures/convergence-bbob_f5.svg</code>" in page
    assert b'alt="Targets reached' in page
    assert files.column("tables/ranking.csv", "problems") == [6, 6]


def visit(browser, study, folder):
    """What the page is like in a browser, with everything unfolded."""
    (folder / "report.html").write_bytes(study.derive(figures=True)["report.html"])
    browser.get((folder / "report.html").as_uri())
    return browser.execute_script("""
        const all = selector => [...document.querySelectorAll(selector)];
        all("details").forEach(details => details.open = true);
        const root = document.documentElement;
        return {
            text: document.body.innerText,
            sections: all("section").map(section => section.id),
            links: all("a").map(link => link.getAttribute("href").slice(1)),
            drawn: all("figure").map(figure => figure.querySelector("img")?.naturalWidth > 0),
            strays: all("script, img:not([src^='data:'])").length,
            fetched: performance.getEntriesByType("resource").length,
            overflow: root.scrollWidth - root.clientWidth,
        };
    """)


def test_the_page_works_offline_and_shows_markup_as_text(browser, tmp_path):
    page = visit(browser, with_every_section(tmp_path, MARKUP), tmp_path)
    expected = "verdict ranking pairs results convergence targets fronts archives indicators"
    expected += " final costs lineage failures methods reproduce"
    assert page["sections"] == page["links"] == expected.split()
    assert set(page["drawn"]) == {True}
    assert (page["strays"], page["fetched"], browser.get_log("browser")) == (0, 0, [])
    assert browser.title.startswith(MARKUP)
    assert f"+{MARKUP}" in page["text"]
    assert f"{MARKUP}: {MARKUP}" in page["text"]


@pytest.mark.parametrize("width", [500, 1280])
def test_thirty_arms_fit_the_window(browser, tmp_path, width):
    browser.set_window_size(width, 900)
    page = visit(browser, simulated(30, 5, 2, improvements=5), tmp_path)
    assert page["overflow"] == 0
    assert set(page["drawn"]) == {True}
