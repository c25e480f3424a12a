"""Progress bars: in a job's file, on a terminal and in a log."""

import sys

import pytest

from lstm_ls.runtime import progress
from lstm_ls.runtime.progress import BYTES, progress_bar, read_progress, report_to
from screens import is_cursor_hidden, screen, use_terminal

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def show_every_update(monkeypatch):
    monkeypatch.setattr(progress, "UPDATE_SECONDS", 0)
    monkeypatch.setattr(progress, "_file", None)
    yield
    progress._shared_display.cache_clear()


def test_a_job_reports_its_outermost_bar_from_where_it_resumed(tmp_path, monkeypatch):
    terminal = use_terminal(monkeypatch, 80)
    report_to(file := tmp_path / "progress")
    with progress_bar("train", 10, "batch", initial=6) as bar:
        bar.update()
        assert list(progress_bar("embed", 2, "text", iterable="ab")) == ["a", "b"]
        first = read_progress(file)
        assert (first.label, first.done, first.total) == ("train", 1, 4)
    seen = [read_progress(file).done for _ in progress_bar("caption", 2, "clip", iterable="ab")]
    assert [*seen, read_progress(file).done] == [0, 1, 2]
    assert terminal.getvalue() == ""


def test_a_file_that_is_absent_or_half_written_has_no_reading(tmp_path):
    file = tmp_path / "progress"
    assert read_progress(file) is None
    file.write_text('["train", 1')
    assert read_progress(file) is None


def test_a_file_that_cannot_be_written_does_not_stop_the_work(tmp_path):
    report_to(tmp_path / "gone/progress")
    assert list(progress_bar("caption", 2, "clip", iterable="ab")) == ["a", "b"]


@pytest.mark.parametrize("columns", [40, 80])
def test_bars_show_names_as_text_and_leave_nothing_behind(monkeypatch, capsys, columns):
    terminal = use_terminal(monkeypatch, columns)
    with progress_bar("[/a]\x1b", None, BYTES) as download:
        download.total = 4000
        download.update(1500)
        with progress_bar(":dog:", 3, "clip") as inner:
            inner.update()
            print("a result")
            print("[red]a warning", file=sys.stderr)
            warning, first, second = screen(terminal.getvalue())
            assert not is_cursor_hidden(terminal.getvalue())
    assert first.startswith("[/a]\\x1b") and "1.5 kB/4.0 kB" in first
    assert second.startswith(":dog:") and "1/3 clips" in second
    assert max(len(first), len(second)) <= columns
    assert screen(terminal.getvalue()) == [warning] == ["[red]a warning"]
    assert capsys.readouterr().out == "a result\n"


def test_a_log_gets_no_bar(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert list(progress_bar("export", 2, "clip", iterable="ab")) == ["a", "b"]
    assert capsys.readouterr() == ("", "")
