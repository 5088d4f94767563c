"""The report as a reader meets it, in Chromium."""

import csv
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from test_report import review

from spacy_aste.report.columns import Columns
from spacy_aste.report.page import to_page
from spacy_aste.report.summary import summarise

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

RECORDS = [
    review(("Battery", "great", "POS"), ("lid", "thin", "NEG"), shop="North", day="2023-01-10"),
    review(("the battery", "great", "POS"), shop="North", day="2023-01-20"),
    review(("batteries", "weak", "NEG"), ("lid", "loose", "NEG"), shop="South", day="2024-03-02"),
    review(("It", "heavy", "NEG"), ("screen", "sharp", "POS"), shop="South", day="2024-03-09"),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. No test may cause a script error, or a request for anything but the page."""
    page, path, trouble = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))

    def show(records=RECORDS, width=1280, title="reviews.csv", categories=None):
        summary = summarise(records, Columns("shop", "day"), categories)
        path.write_text(to_page(summary, title), "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_charts_rank_aspects_and_a_click_shows_highlighted_sentences(show):
    page = show()
    expect(page.locator("#praised li")).to_have_text(["batterygreat2", "screensharp1"])
    expect(page.locator("#criticised li")).to_have_text(["lidthin, loose2", "batteryweak1"])
    page.locator("#criticised").get_by_text("battery").click()
    expect(page.locator("#detail .text")).to_have_text(["batteries is weak."])
    expect(page.locator("#detail mark.aspect")).to_have_text("batteries")
    expect(page.locator("#detail mark.neg")).to_have_attribute("data-sign", "▼")
    page.locator("#detail").get_by_role("button", name="3 reviews").click()
    expect(page.locator("#detail .text")).to_have_count(3)
    page.get_by_role("button", name="No aspect named").click()
    expect(page.locator("#detail .text")).to_have_text(["It is heavy."])


def test_groups_periods_and_categories(show):
    page = show(categories={"lid": "Body", "screen": "Body"})
    expect(page.locator("#groups .body tbody tr")).to_have_text(
        ["North250%100%batterylid", "South2100%50%screenbattery, lid"]
    )
    expect(page.locator(".matrix tbody tr").first).to_have_text("North▲0 ▼1▲2 ▼0▲0 ▼1–")
    page.select_option("#time-topic", label="battery")
    page.select_option("#time-measure", "count")
    periods = page.locator(".period")
    expect(periods).to_have_count(15)
    assert periods.first.get_attribute("title") == "Jan 2023: 2 praise, 0 criticise, of 2 reviews"
    assert periods.last.get_attribute("title") == "Mar 2024: 0 praise, 1 criticise, of 2 reviews"
    page.locator("#categories").get_by_role("button", name="Body").click()
    expect(page.locator("#detail .text")).to_have_count(3)


def test_search_finds_forms_words_and_sentences(show):
    page = show()
    page.fill("#search", "BATTERIES")
    expect(page.locator("#aspects tbody th")).to_have_text(["battery"])
    page.fill("#search", "loose")
    expect(page.locator("#aspects tbody th")).to_have_text(["lid"])
    expect(page.locator("#matches .text")).to_have_text(["lid is loose."])
    page.fill("#search", ".*(")
    expect(page.get_by_role("status")).to_have_text("Found 0 aspects and 0 sentences")
    page.fill("#search", "")
    expect(page.locator("#praised")).to_be_visible()


@pytest.mark.parametrize("aspect", ["lid", "<b>lid</b>"])
def test_markup_shows_as_typed_and_two_triplets_share_one_sentence(show, aspect):
    text = "👍🏽 The <b>lid</b> is flimsy & thin"

    def term(words):
        return {"start": text.index(words), "end": text.index(words) + len(words)}

    triplets = [
        {"aspect": term(aspect), "opinion": term(opinion), "polarity": "NEG"}
        for opinion in ("flimsy", "& thin")
    ]
    markup = "</script><!--<i>$data &amp;"
    record = {"id": 1, "text": text, "triplets": triplets, "fields": {"shop": markup}}
    page = show([record], title=markup)
    expect(page.locator("#detail .text")).to_have_text([text])
    expect(page.locator("#detail mark")).to_have_text([aspect, "flimsy", "& thin"])
    expect(page.locator("#detail .triplet")).to_have_count(2)
    expect(page.locator(".source, #groups .body tbody th")).to_have_text([markup, markup])
    expect(page.locator("i, .text b")).to_have_count(0)


def test_downloads_hold_every_aspect_and_no_formula(show):
    records = [review((f"part {n}", "fine", "NEU")) for n in range(40)]
    page = show([*records, *[review(("=1+1", '@a, "b" c', "NEG"), shop="+x")] * 2])
    header, first, *rest = downloaded(page, "Download CSV")
    assert header[:6] == ["aspect", "category", "reviews", "positive", "negative", "neutral"]
    assert first == ["'=1+1", "", "2", "0", "2", "0", "", '\'@a, "b" c', ""]
    assert len(rest) == 40
    assert downloaded(page, "Save these sentences")[1:] == [
        ["1", "'+x", "", "'=1+1", '\'@a, "b" c', "negative", '\'=1+1 is @a, "b" c.']
    ]
    page.locator("#aspects").get_by_role("button", name="Show more").click()
    expect(page.locator("#aspects tbody tr")).to_have_count(30)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_keyboard_opens_an_aspect_and_returns_and_nothing_overflows(show, width):
    page = show([*RECORDS, review(("x" * 300, "y" * 300, "POS"), shop="z" * 300)], width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("#detail").is_visible() == (width > 360)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_have_text("screen")
    expect(page.locator("#detail h2")).to_be_focused()
    expect(page.locator("#detail .text")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator("#praised button").nth(1)).to_be_focused()
    assert page.locator("#detail").is_visible() == (width > 360)


def test_reviews_without_opinions_say_so(show):
    page = show([review()])
    expect(page.locator(".note").first).to_have_text("No opinion was found in these reviews.")
    expect(page.locator("#detail")).to_be_hidden()


def test_aspects_carry_the_polarity_and_the_models_category_where_there_is_no_opinion(show):
    records = [review(("lid", None, "NEG")), review(("lid", None, "POS"))]
    records[0]["triplets"][0]["category"] = "Build"
    page = show(records)
    expect(page.locator("#aspects thead th")).to_have_count(3)
    page.locator("#categories").get_by_role("button", name="Build").click()
    expect(page.locator("#detail mark.aspect.neg")).to_have_text(["lid"])
    expect(page.locator("#detail mark")).to_have_count(1)


def test_without_polarities_the_page_counts_what_is_named(show):
    page = show([review(("lid", None, None), shop=shop, day="2024-01-05") for shop in "AAB"])
    expect(page.locator("#aspects tbody tr")).to_have_text(["lid3"])
    expect(page.locator("#groups .matrix tbody tr")).to_have_text(["A2", "B1"])
    expect(page.locator("#notes")).to_contain_text("no polarities")
    assert "▲" not in page.locator("main").inner_text()
