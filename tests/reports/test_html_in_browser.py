"""The HTML report in Chromium."""

import os
import shutil
from dataclasses import replace

import pytest
from made_up_runs import case, cases, full_of, run, sample, vote
from playwright.sync_api import expect, sync_playwright

from pytest_selfconsistency.reports.files import write_reports
from pytest_selfconsistency.scoring.scored import score

MARKUP = (
    '</script><script>alert(1)</script></title></noscript></svg>"\'><img src="x.png" '
    'onerror="alert(2)"><!--<script>&amp;<u>hello</u>'
)
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    # Not for the session: while Playwright is up, its event loop runs in this thread.
    if (chromium := shutil.which("chromium")) is None:
        if "SC_REQUIRE_BROWSER" in os.environ:
            pytest.fail("SC_REQUIRE_BROWSER is set, but chromium is not on PATH")
        pytest.skip("chromium is not on PATH: install it to test the HTML report in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a run's report. Any error, dialog or request but the one for the file is a failure."""
    path, pages, events = tmp_path / "report.html", [], []

    def opened(scored, **options):
        write_reports(scored, json=None, html=path, markdown=None)
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: events.append(request.resource_type))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", events.append)
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert events == ["document"]


def open_case(page, at=0):
    row = page.locator(".case").nth(at)
    row.locator("summary").first.click()
    row.locator(".body").wait_for()
    return row


@pytest.mark.parametrize("bypass_csp", [False, True], ids=["as written", "with no policy"])
def test_markup_stays_text(show, bypass_csp):
    page = show(full_of(MARKUP), bypass_csp=bypass_csp)
    page.evaluate("document.querySelectorAll('.case').forEach(row => { row.open = true })")
    expect(page.locator(".body")).to_have_count(5)
    assert page.locator(".reply pre").all_text_contents().count(MARKUP) == 8
    assert MARKUP in page.locator(".prompt").all_text_contents()
    assert MARKUP in page.locator("section > p").all_text_contents()
    assert MARKUP in page.locator(".legend").text_content()
    assert page.locator("img, u").count() == 0
    assert page.locator("script").count() == 2


def test_the_policy_refuses_what_we_did_not_write(browser, tmp_path):
    path = tmp_path / "report.html"
    write_reports(score(run(cases(1))), json=None, html=path, markdown=None)
    (tmp_path / "extra.css").write_text("h1 { display: none }")
    extra = '<script>document.title = "ran"</script><link rel="stylesheet" href="extra.css"><main>'
    path.write_text(path.read_text("utf-8").replace("<main>", extra), "utf-8")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.title() == "Self-consistency PASSED: 1 of 1 case correct."
        assert page.locator("h1").is_visible()


def test_a_case_opens_to_its_prompt_tally_and_replies(show):
    odd = sample("B", text="caf\xe9 \x1b[2J \u202e \ud83d\nsecond line")
    made = vote("BAB-A", n=4)
    made = replace(made, samples=[odd, *made.samples[1:]])
    row = open_case(show(score(run([case(0, outcome="wrong", votes=[made], message="B != A")]))))
    expect(row.locator(".prompt")).to_have_text("Which is it?")
    expect(row.locator(".tally li")).to_have_text(
        ["B ✗ wrong2 of 4", "A ✓ right1 of 4", "(abstained)1 of 4"]
    )
    assert row.locator(".reply pre:visible").all_text_contents() == [
        "caf\xe9 \\x1b[2J \\u202e \\ud83d\nsecond line",
        "Try 1: the answer is A",
        "Try 3: the answer is -",
    ]
    row.get_by_text("#5 · did not vote").click()
    expect(row.get_by_text("Try 4: the answer is A")).to_be_visible()
    expect(row.locator(".message")).to_have_text("B != A")


def test_search_and_the_filter_reach_cases_that_are_not_drawn_yet(show):
    rare = vote("A", samples=[sample("A", text="A Zebra")], prompt="Name an animal")
    page = show(score(run([*cases(150), case("last", votes=[rare]), case("bad", "BBB")])))
    names, search = page.locator(".name"), page.get_by_role("searchbox")
    expect(page.get_by_role("status")).to_have_text("Showing 100 of 152.")
    for words in ("[last]", "zebra ANIMAL"):
        search.fill(words)
        expect(names).to_have_text(["test_answers[last]"])
    page.get_by_label("Outcome").select_option("wrong")
    expect(page.get_by_role("status")).to_have_text("No case matches.")
    search.clear()
    expect(names).to_have_text(["test_answers[bad]"])


def test_the_keyboard_is_enough(show):
    page = show(score(run(cases(101))))
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("searchbox")).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".prompt")).to_be_visible()
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(".case > summary").nth(100)).to_be_focused()
    expect(page.locator("#more")).to_be_hidden()


def test_it_fits_a_phone_and_follows_the_theme(show):
    page = show(full_of("long" * 60), viewport={"width": 320, "height": 640})
    open_case(page, 1)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")


@pytest.mark.parametrize("scripts", [True, False])
def test_a_wrong_case_is_shown_once_with_or_without_scripts(show, scripts):
    members = [case("bad", "BBA"), case("crash", outcome="error", message="Boom")]
    text = show(score(run(members)), java_script_enabled=scripts).inner_text("main")
    assert text.count("expected A, got B (2), A (1)") == text.count("Boom") == 1
