"""Every link in the docs, and every page that the code and its messages name, leads somewhere."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

CHECKOUT = Path(__file__).resolve().parents[1]
MANUAL = sorted(CHECKOUT.glob("docs/*.md"))
PAGES = [*sorted(CHECKOUT.glob("*.md")), *MANUAL]
CODE = [
    *(CHECKOUT / name for name in ("Makefile", "Snakefile", "config.yaml", "pyproject.toml", ".ci/run")),
    *(
        file
        for folder in ("pipeline", "workflow", "profiles", "envs", "benchmarks", "tests")
        for file in (CHECKOUT / folder).rglob("*")
        if file.suffix in (".py", ".smk", ".yaml", ".def", ".html", ".js", ".sh")
    ),
]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links(page):
    """The targets of a page's links and pictures, except those on the web."""
    return [one for one in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page)) if "://" not in one]


def exists(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_to_files_and_headings(page):
    assert [link for link in links(page) if not exists(link, page)] == []


def test_the_pages_and_headings_that_the_code_names_exist():
    named = [
        (file.name, link)
        for file in CODE
        for link in re.findall(r"\bdocs/[\w-]+\.\w+(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
    ]
    assert ("devices.py", "docs/install.md") in named
    assert [(name, link) for name, link in named if not exists(link, CHECKOUT / "README.md")] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in MANUAL} <= set(links(CHECKOUT / "README.md"))
