"""Every kind of page, in a real browser: on a phone, on paper, and what can be saved from it."""

import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pandas as pd
import pytest
from playwright.sync_api import expect

import introcheck as ic
from introcheck.cli import main
from introcheck.commands import demo
from introcheck.report import page as paging
from introcheck.validation.scripted.readers import encode_as_words
from .. import tiny
from ..commands.test_demo import FEW
from . import scripted

PAGES = ["audit", "check", "by", "by/by/1-first", "comparison", "study", "demo"]
PHONE = 390
LONG_NAME = "some-laboratory/" + "a_model_with_a_long_name_" * 3
# What a reader can see without scrolling sideways: inside the window, and inside the box that holds its table.
HIDDEN_CELLS = """cells => cells.filter(cell => {
  const own = cell.getBoundingClientRect(), box = cell.closest('table').parentElement.getBoundingClientRect();
  return !own.width || own.right > Math.min(box.right, innerWidth) + 1;
}).map(cell => cell.textContent)"""


@pytest.fixture(scope="module")
def home(chromium, tmp_path_factory, model_folder, tokenizer):
    home = tmp_path_factory.mktemp("pages")
    for name in ("small", "other"):
        shutil.copytree(model_folder, home / name)
    settings = "".join(f"{name} = {value!r}\n" for name, value in tiny.SMALL["temperature"].items())
    plan = f'models = ["small", "other"]\nseeds = [0]\nonly = ["temperature"]\n[temperature]\n{settings}'
    (home / "plan.toml").write_text(plan)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "render", lambda chart: dict.fromkeys(["svg", "pdf", "png"], chart.title.encode()))
        patch.setattr("introcheck.backends.hf.encoder.encode", lambda _name, texts: encode_as_words(texts))
        patch.setattr(demo, "FOR_NETWORKS", FEW)
        patch.setattr(demo, "SHORT", tiny.SMALL["temperature"])
        patch.setattr(demo, "MODEL", str(model_folder))
        scripted.audit("confidence", home / "audit", questions=80)
        ic.check(scripted.confidences("only"), out=home / "check")
        ic.check(scripted.confidences("first", "second", LONG_NAME), by="model", out=home / "by")
        for command in (
            ["report", home / "audit", home / "by", "--out", home / "comparison"],
            ["study", home / "plan.toml", "--out", home / "study"],
            ["demo", "--out", home / "demo"],
        ):
            assert main(list(map(str, command))) == 0
    return home


def targets(links):
    addresses = links.evaluate_all("links => links.map(link => link.href)")
    return [Path(url2pathname(urlparse(each).path)) for each in addresses if each.startswith("file:")]


@pytest.mark.parametrize("name", PAGES)
def test_each_table_and_figure_has_a_link_to_save_it_and_no_link_is_dead(home, visit, name):
    page = visit(home / name)
    assert all(file.is_file() for file in targets(page.locator("a")))
    tables = page.locator("table.tests, table.compared, table.listing, table.overview")
    followers = tables.evaluate_all("""tables => tables.map(table => {
      const box = table.closest('.tall') ?? table.closest('.scroll') ?? table;
      return [box.nextElementSibling, box.nextElementSibling?.nextElementSibling].some(
        each => each?.matches('.save') && each.querySelector('a[download]'));
    })""")
    assert followers and all(followers)
    assert page.locator("img").count() == page.locator("figure").count()
    for figure in page.locator("figure").all():
        assert [file.suffix for file in targets(figure.locator("a"))] == [".svg", ".pdf", ".png"]


def test_a_table_is_saved_as_it_is_shown_even_from_a_page_that_was_sent_alone(home, visit, tmp_path):
    shutil.copy(home / "audit" / "report.html", tmp_path)
    signals = visit(tmp_path).locator(".together", has_text="The signals")
    with signals.page.expect_download() as download:
        signals.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename == "confidence-the-signals.csv"
    saved = pd.read_csv(download.value.path())
    assert list(saved) == signals.locator("th").all_inner_texts()
    assert [f"{area:.3f}" for area in saved["AUROC"]] == signals.locator("td:nth-child(2)").all_inner_texts()


def test_values_side_by_side_are_exported_with_their_figures(home, visit):
    (file,) = targets(visit(home / "by").get_by_role("link", name="side-by-side.csv"))
    saved = pd.read_csv(file, index_col="model")
    for finding in ic.open_run(home / "by").findings:
        row = saved.loc[finding.by]
        assert (row["verdict"], row["rows"]) == (finding.verdict, 80)
        assert all(row[name] == pytest.approx(finding.metrics[name]) for name in ("auroc2", "ece", "brier", "accuracy"))


@pytest.mark.parametrize("width", [PHONE, 820, 930])
@pytest.mark.parametrize("name", PAGES)
def test_a_narrow_page_hides_no_test_rung_or_number(home, visit, name, width):
    page = visit(home / name, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    cells = page.locator(".tests td:not(.drawn), .compared tbody :is(th, td)")
    assert cells.count() and cells.evaluate_all(HIDDEN_CELLS) == []


def test_on_a_phone_each_number_and_rung_has_its_name(home, visit):
    def names(row):
        return row.locator("[data-label]").evaluate_all("""cells => cells.map(cell => {
          const before = getComputedStyle(cell, '::before');
          return before.content === 'none' ? null : cell.dataset.label;
        })""")

    count = visit(home / "check", PHONE).locator(".tests tr", has_text="outcomes")
    assert names(count) == ["Estimate", "95% interval", "Margin", "Units"]
    assert count.locator("[data-label=Estimate]").inner_text().isdigit()
    subject = visit(home / "demo", PHONE).locator(".rungs tr", has_text="anomaly detector")
    assert names(subject) == ["valid", "accuracy", "privilege", "specificity", "generalisation", "mechanism"]
    expect(subject.locator(".stop")).to_contain_text("fail")


@pytest.mark.parametrize("name", ["audit", "check", "by"])
def test_the_methods_and_references_are_printed_saved_and_read_from_their_start(home, visit, name):
    page = visit(home / name, PHONE)
    methods, references = (file.read_text() for file in targets(page.locator(".in-print + .save a")))
    expect(page.locator(".methods")).to_have_text(methods)
    page.get_by_text("BibTeX", exact=True).click()
    box = page.locator(".bibtex pre")
    box.evaluate("box => box.style.maxHeight = '2rem'")  # so that even one reference overflows it
    first_line = box.evaluate("""box => {
      const range = document.createRange();
      range.selectNodeContents(box);
      return range.getClientRects()[0].top - box.getBoundingClientRect().top;
    }""")
    assert 0 <= first_line < 20
    page.get_by_text("BibTeX", exact=True).click()
    page.emulate_media(media="print")
    expect(page.locator("pre:visible", has_text="@misc{introcheck")).to_have_text(references)


def test_a_saved_figure_says_whom_it_is_of(home):
    def titles(folder):
        return [file.read_text() for file in (home / folder).glob("figures/*.pdf")]

    assert "The test auroc (accuracy)\nconfidence, by model" in titles("by")
    assert "Reliability\nsecond" in titles("by/by/2-second")
    assert "By model and seed\ntemperature: auroc" in titles("study")
    assert len(set(titles("demo"))) == 3


def test_a_check_leads_to_its_review_and_an_audit_has_none(home, visit):
    for name, folder in {"check": "check", "by": "by", "by/by/1-first": "by"}.items():
        assert targets(visit(home / name).get_by_role("link", name="review.md")) == [home / folder / "review.md"]
    assert not visit(home / "audit").get_by_text("review.md").count() and not (home / "audit/review.md").exists()
