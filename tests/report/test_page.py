"""The page and its plots, in a browser."""

import io
import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from comparisons import BASELINES, comparison, report_of, system
from firefox import firefox, needs_firefox
from lstm_ls.config.load import load_config
from lstm_ls.report import plots
from lstm_ls.report.list_samples import ListSample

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
    lists = [
        ListSample(
            "captions", "clip0", "A caption", ["A sentence"] * 8, range(8), np.eye(8, dtype=int).tolist()
        )
    ]
    return report_of(comparison(*systems, baselines=BASELINES), lists)


@pytest.fixture(scope="module")
def address(html, tmp_path_factory):
    file = tmp_path_factory.mktemp("report") / "report.html"
    file.write_text(html, encoding="utf-8")
    return file.as_uri()


def opened(browser, html, width, **options):
    page = browser.new_page(viewport={"width": width, "height": 844}, **options)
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


def names(numbers):
    return [f"clip{number}" for number in numbers]


def test_each_difference_is_said_to_be_real_or_not_and_only_a_real_winner_is_bold(browser):
    control = np.full((2, 30), 100.0)
    noise = np.resize([20, -20], 30)  # a mean of it has an interval of ±7.6
    gains = {"control": 0, "far better": 90, "lucky": 3, "one of many": 9, "far worse": -90}
    systems = [system(name, control + gain + noise * bool(gain)) for name, gain in gains.items()]
    page = opened(browser, report_of(comparison(*systems)), 1280)
    cells = page.locator(".scores tbody td:last-child").all_inner_texts()
    assert [cell.strip().splitlines()[-1] for cell in cells[1:]] == [
        "real gain",
        "may be noise",
        "unproven gain: many rows",
        "real loss",
    ]
    weights = page.locator(".scores td:last-child .score").evaluate_all(
        "all => all.map(one => getComputedStyle(one).fontWeight)"
    )
    assert weights == ["400", "700", "400", "400", "400"] and "best" in cells[1]
    assert "widened for 4 comparisons" in (key := page.locator("#key").inner_text()) and "is bold if" in key


def test_every_warning_shows_and_marks_its_row(browser):
    warned = {"a": [], "b": ["First.", "Second."], "c": ["Third."], "d": ["Fourth."]}
    systems = [system(name, CIDERS[0], warnings=texts) for name, texts in warned.items()]
    page = opened(browser, report_of(comparison(*systems)), 390)
    assert page.locator(".warning:visible").all_inner_texts() == [
        f"Warning {name}: {text}" for name, texts in warned.items() for text in texts
    ]
    rows = [text.split("\n")[0].strip() for text in page.locator(".scores tbody th").all_inner_texts()]
    assert rows == ["a", "b 2 warnings", "c 1 warning", "d 1 warning"]


def test_a_row_that_does_not_compare_is_marked_and_gets_no_verdict(browser):
    lacking = system("b", CIDERS[1, :, :20], caveats=["b lacks clips."])
    page = opened(browser, report_of(comparison(system("a", CIDERS[0]), lacking)), 390)
    row = page.locator(".scores tbody tr").last.inner_text()
    assert "1 warning" in row and "no interval" in row and "No warning" not in page.inner_text("#trust")


def test_a_large_gallery_keeps_the_extremes_of_every_order(browser):
    ciders = np.random.default_rng(0).uniform(0, 300, (3, 1, 2400))
    page = opened(browser, report_of(comparison(*map(system, "abc", ciders))), 1280)
    page.locator("#ours").select_option("c")
    page.locator("#theirs").select_option("b")
    ours, gains = ciders[2, 0], ciders[2, 0] - ciders[1, 0]
    for order, keys in {"worst": ours, "best": -ours, "gain": -gains, "loss": gains}.items():
        page.get_by_label("Order").select_option(order)
        assert page.locator("article h3").all_inner_texts() == names(np.argsort(keys)[:12])
    assert page.get_by_role("status").inner_text() == "Clips 1 to 12 of 1000"


def test_clips_show_their_difference_and_their_seed_and_are_ordered_by_its_size(browser):
    trained = replace(system("b", CIDERS[1]), shown_seed=1, best_seed=7)
    page = opened(browser, report_of(comparison(system("a", CIDERS[0, :1], is_trained=False), trained)), 1280)
    page.get_by_label("Order").select_option(label="Largest difference first")
    gains = CIDERS[1, 1] - CIDERS[0, 0]
    order = np.argsort(-abs(gains))[:12]
    assert page.locator("article h3").all_inner_texts() == names(order)
    assert page.locator(".difference").all_inner_texts() == [f"Δ CIDEr {gain:+.0f}" for gain in gains[order]]
    assert page.locator("article").first.locator(".said span:has(bdi)").all_inner_texts() == [
        "b, seed 7",
        "a",
    ]


def test_back_and_a_reload_keep_the_controls_and_the_list_together(browser, address):
    page = browser.new_page()
    page.goto(address)
    page.get_by_label("Order").select_option("name")
    page.get_by_role("button", name="Next page").click()

    def view():
        return page.get_by_label("Order").input_value(), page.locator("article h3").all_inner_texts()

    page.goto("about:blank")
    page.go_back()
    assert view() == ("name", names(range(12, 24)))
    page.get_by_role("link", name="Checks").click()
    page.reload()
    assert view() == ("name", names(range(12, 24)))
    page.get_by_label("Order").select_option("worst")
    page.go_back()  # within the page
    assert view() == ("worst", names(np.argsort(CIDERS[1, 0])[:12]))


@needs_firefox
def test_the_gallery_in_firefox(address, tmp_path):
    with firefox(tmp_path / "profile") as page:
        page.send("Navigate", url=address)
        assert page.texts(".scores td:last-child .verdict") == ["may be noise"] * 2
        page.click("#order option[value=size]")
        page.click("#later")
        expected = names(np.argsort(-abs(CIDERS[1, 0] - CIDERS[0, 0]))[12:24])
        assert page.texts("article h3") == expected
        page.send("Navigate", url="about:blank")
        for command in ("Back", "Refresh"):
            page.send(command)
            assert (page.texts("#order :checked"), page.texts("article h3")) == (
                ["Largest difference first"],
                expected,
            )
        page.type("#search", "clip29")
        assert page.texts("article h3") == ["clip29"]


@pytest.mark.parametrize(("scheme", "paper", "ink"), [("light", 255, 0), ("dark", 33, 235)])
def test_the_plots_follow_the_colour_scheme(browser, html, scheme, paper, ink):
    plot = opened(browser, html, 1280, color_scheme=scheme).locator("#differences img").first
    shades = np.asarray(Image.open(io.BytesIO(plot.screenshot())).convert("L")).astype(int)
    assert np.median(shades) == pytest.approx(paper, abs=10)
    assert (abs(shades - ink) < 40).sum() > 200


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
