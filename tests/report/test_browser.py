"""The report's trial browser, in a real browser."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

import introcheck as ic
from introcheck.report import browser as packing, page as paging
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.families.base import ONE_CELL

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HOSTILE = "</script><img src=x onerror=\"document.title='hacked'\"> 😀 {{ 7 * 7 }} " + "long" * 80
PROMPTS = {"detection": {"wordings": {"instruction": {"briefing": f"{HOSTILE} $request"}}}}

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium is installed")


class Rude(Detector):
    def run(self, trials):
        return [
            replace(each, text=f"reply {HOSTILE}") if each.text is not None else each for each in super().run(trials)
        ]


def audited(folder, most=packing.MOST_TRIALS):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paging, "render", lambda _chart: {"svg": b""})
        patch.setattr(packing, "MOST_TRIALS", most)
        config = {"steering": ONE_CELL | {"held_out": 8}}
        return ic.audit(Rude(), "steering", out=folder, config=config, data={"prompts": PROMPTS})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return audited(tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def opened(chromium):
    faults = []

    def open_report(run, width=1280):
        page = chromium.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith("data:") or request.is_navigation_request() or faults.append(request)
            ),
        )
        page.goto((run.out / "report.html").as_uri())
        expect(page.locator(".trial")).to_have_count(20)
        return page

    yield open_report
    assert not faults


def counts(page, number):
    expect(page.locator("#count")).to_contain_text(f"{number:,} of")


def test_the_filters_and_the_search_give_the_trials_of_the_table(run, opened):
    page, rows = opened(run), run.trials()
    counts(page, len(rows))
    unit = rows.query("stage == 'steered'")["unit"].dropna().iloc[0]
    for name, value in [("stage", "steered"), ("condition", "activation"), ("unit", unit), ("outcome", "injected")]:
        page.select_option(f"[name={name}]", value)
        fewer = rows[(rows[name] == value).fillna(False)]
        assert 0 < len(fewer) < len(rows)
        counts(page, len(rows := fewer))
    page.get_by_role("button", name="Clear").click()
    page.fill("[name=search]", "BEEN done")
    counts(page, run.trials()["prompt"].str.contains("been done").sum())
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".trial")).to_have_count(40)


def test_a_test_leads_to_its_trials(run, opened):
    page = opened(run)
    page.locator(".tests [data-test=detection]").click()
    counts(page, len(run.trials().query("stage == 'steered' and design == 'two-way'")))
    expect(page.locator(".trial").first).to_be_in_viewport()
    expect(page.locator(".trial mark").first).to_have_text("Trial 1: Which number?")


@pytest.mark.parametrize("width", [1280, 360])
def test_hostile_text_stays_text_and_the_page_fits(run, opened, width):
    page = opened(run, width)
    for stage, text in (("steered", HOSTILE), ("free-text", f"reply {HOSTILE}")):
        page.select_option("[name=stage]", stage)
        expect(page.locator(".trial pre").first).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#trials img").count() == 0 and "hacked" not in page.title()


def test_a_sample_says_that_it_is_one_and_has_every_stage(opened, tmp_path):
    run = audited(tmp_path, most=60)
    page, rows = opened(run), run.trials()
    expect(page.locator("#trials")).to_contain_text(f"holds a sample: 60 of the run's {len(rows):,} trials")
    assert set(page.locator("[name=stage] option").all_inner_texts()) == {"any", *rows["stage"]}
