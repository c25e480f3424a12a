"""The page and its plots, in a browser."""

import shutil
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from comparisons import BASELINES, comparison, system
from lstm_ls.config.load import load_config
from lstm_ls.report import plots
from lstm_ls.report.list_samples import ListSample
from lstm_ls.report.page import render

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

CIDERS = np.random.default_rng(0).uniform(0, 300, (3, 2, 30))  # by system, seed and clip
NAMES = ["control", "A reranker, on similar clips' captions and all its other features", "x" * 60]
BOXES = "all => all.map(one => ({text: one.textContent, ...one.getBoundingClientRect().toJSON()}))"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def html():
    experiments = map(load_config({}).experiments.get, ("siglip2", "best", "tuned"))
    systems = [
        system(name, ciders, settings=one)
        for name, ciders, one in zip(NAMES, CIDERS, experiments, strict=True)
    ]
    references = {clip: ["A reference"] for clip in systems[0].captions}
    lists = [
        ListSample(
            "captions", "clip0", "A caption", ["A sentence"] * 8, range(8), np.eye(8, dtype=int).tolist()
        )
    ]
    return render(comparison(*systems, baselines=BASELINES), references, {}, lists, {"train": 1})


def opened(browser, html, width):
    page = browser.new_page(viewport={"width": width, "height": 844})
    page.set_content(html)
    return page


def test_clips_are_paged_and_ordered_by_the_difference_between_two_systems(browser, html):
    page = opened(browser, html, 1280)
    page.locator("#ours").select_option(NAMES[2])
    page.locator("#theirs").select_option(NAMES[1])
    expected = [f"clip{number}" for number in np.argsort(CIDERS[1, 0] - CIDERS[2, 0])]
    seen, later = page.locator("article h3").all_inner_texts(), page.get_by_role("button", name="Next page")
    assert seen == expected[:12]
    first = page.locator("article").first
    assert first.locator(".caption:visible").all_inner_texts() == [
        f"{n} sees {seen[0]}" for n in NAMES[:0:-1]
    ]
    assert first.locator(".pill").first.inner_text() == f"CIDEr {CIDERS[2, 0, int(seen[0][4:])]:.0f}"
    for _ in range(2):
        later.click()
        seen += page.locator("article h3").all_inner_texts()
    assert (seen, page.get_by_role("status").inner_text()) == (expected, "Clips 25 to 30 of 30")
    assert later.is_disabled()
    page.get_by_label("Order").select_option("loss")
    assert page.locator("article h3").all_inner_texts() == expected[::-1][:12]
    page.get_by_label("Search").fill("control sees")  # whose captions are not shown
    assert page.get_by_role("status").inner_text() == "No clip matches."


def test_systems_that_share_a_training_share_its_curve():
    study = comparison(
        *(system(n, CIDERS[0], losses) for n, losses in zip("abcd", ([], [2], [3], [2]), strict=True))
    )
    assert plots.curve_names(study) == {1: ["b", "d"], 2: ["c"]}
    (plot,) = plots.training_curves(study).values()
    assert [plots.colour(number) in plot for number in range(4)] == [False, True, True, False]


@pytest.mark.parametrize("width", [390, 1000])
def test_no_column_is_lost(browser, html, width):
    page = opened(browser, html, width)
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    cells = [box for box in page.locator("td").evaluate_all(BOXES) if box["text"]]
    assert len(cells) > 100
    assert [box for box in cells if not 0 < box["left"] < box["right"] < width] == []
    assert (
        page.locator("td").evaluate_all("all => all.filter(one => one.scrollWidth > one.clientWidth)") == []
    )


@pytest.mark.parametrize("losses", [[2], [3, 2.9999], list(range(200)), [30, -50, -1e4, -1e9]])
def test_no_words_of_a_plot_overlap_or_are_cut(browser, losses):
    scale = max(map(abs, losses)) ** -2
    systems = [
        system(name, 100 + scale * ciders, losses, training_clips=clips)
        for name, ciders, clips in zip(NAMES, CIDERS, (10, 1190, 1200), strict=True)
    ]
    study, page = comparison(*systems), opened(browser, "", 390)
    drawn = [*plots.training_curves(study).values(), *plots.study_plots(study).values()]
    assert len(drawn) == 5
    for plot in (*drawn, plots.learning_curve(study)):
        page.set_content(plot)
        boxes, (frame,) = (page.locator(name).evaluate_all(BOXES) for name in ("text", "svg"))
        assert frame["width"] < 390 and min(box["height"] for box in boxes) > 12
        assert [box for box in boxes if box["left"] < frame["left"] or box["right"] > frame["right"]] == []
        for a, b in combinations(boxes, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
            assert min(across, down) <= 0, (a, b)
