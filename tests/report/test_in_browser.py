import pytest

from periopipe.report.inspection import pictured_samples, write_inspection
from periopipe.report.pages import write_report
from periopipe.report.wording import percent
from periopipe.results import MethodResult
from tests.report import examples
from tests.report.browser import DESKTOP, PHONE, chromium, scrolls_sideways, visit

TEXT_OUTSIDE_ITS_FIGURE = """[...document.querySelectorAll("figure text")].filter(text => {
    const own = text.getBoundingClientRect(), all = text.closest("svg").getBoundingClientRect();
    return own.left < all.left - 2 || own.right > all.right + 2 || own.bottom > all.bottom + 2;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def write_pages(results, folder):
    write_report(results, folder)
    write_inspection(results, *examples.pictures(pictured_samples(results)), folder / "inspect.html")
    return folder / "report.html", folder / "inspect.html"


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_the_report_opens_with_the_finding(browser, tmp_path, viewport):
    best = examples.measured(0.7)
    with visit(browser, write_pages(examples.results(), tmp_path)[0], viewport) as page:
        assert "SYNTHETIC" in page.inner_text("header")
        assert page.inner_text(".finding").startswith(
            f"fine has an equal error rate of {percent(best.eer.value)}"
        )
        ranking = page.locator("#finding table").first
        assert ranking.bounding_box()["y"] < viewport["height"]
        assert ranking.locator("tbody th").all_inner_texts() == ["fine", "middling", "coarse"]
        cells = ranking.locator("tbody tr").first.locator("td").all_inner_texts()
        assert cells[1].startswith(percent(best.at_fmr[0.01].false_negative.value))
        assert ["†" in cell for cell in cells[1:6]] == [False, False, True, True, True]
        assert "No face was found" in page.inner_text("#finding")
        assert page.locator("figure > svg").count() == 7
        assert page.locator("section").evaluate_all("all => all.map(each => each.id).join(' ')") == (
            "finding curves differences subsets identification fixed-thresholds thresholds failure-rates "
            "protocol stages settings"
        )
        assert not scrolls_sideways(page)


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_covariates_with_an_effect_are_open_and_the_others_a_click_away(browser, tmp_path, viewport):
    with visit(browser, write_pages(examples.studied(examples.breakdown()), tmp_path)[0], viewport) as page:
        assert page.inner_text(".finding").endswith("fine vary with distance and pigment (estimated).")
        assert page.locator("#figure-crossed-distance svg").is_visible()
        assert "6 m / 4 m" in page.text_content("#figure-pairs-distance svg")
        assert "pigment (estimated)" in page.text_content("#figure-levels-pigment svg")
        assert not page.locator("#figure-levels-gender").is_visible()
        page.click("summary:has-text('gender')")
        assert page.locator("#figure-levels-gender").is_visible()
        assert page.locator("#differentials tbody th").all_inner_texts() == ["gender"]
        assert "0.250" in page.inner_text("#calibration")
        assert "0.37" in page.text_content("#correlations")
        assert page.locator("#figure-zoo-fine circle").count() == examples.PEOPLE
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        assert page.evaluate(TEXT_OUTSIDE_ITS_FIGURE) == []
        assert not scrolls_sideways(page)


def test_sixty_methods_and_twelve_covariates_make_a_short_small_page(browser, tmp_path):
    covariates = [examples.covariate(f"a rather long name {number}") for number in range(12)]
    results = examples.studied(examples.breakdown(*covariates, people=5000), [f"m{n}" for n in range(60)])
    write_report(results, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 5_000_000
    with visit(browser, tmp_path / "report.html") as page:
        assert page.locator("#finding tbody tr:visible").count() < 15
        assert page.locator("figure:visible").count() < 20
        page.click("#finding summary")
        assert page.locator("#finding th:text-is('m59')").is_visible()
        assert page.evaluate(TEXT_OUTSIDE_ITS_FIGURE) == []


def test_the_inspection_shows_a_suspect_beside_both_people(browser, tmp_path):
    results = examples.studied(examples.breakdown())
    with visit(browser, write_pages(results, tmp_path)[1], PHONE) as page:
        assert page.locator("#label-errors b").all_inner_texts() == [
            "Person Q1x",
            "Person Q1x",
            "Person Q33x",
        ]
        assert page.locator("#label-errors img").count() == 6
        assert not scrolls_sideways(page)


def test_the_report_fits_a_printed_page(browser, tmp_path):
    printable_width_of_a4 = {"width": 680, "height": 1000}
    results = examples.studied(examples.breakdown())
    with visit(browser, write_pages(results, tmp_path)[0], printable_width_of_a4) as page:
        page.emulate_media(media="print")
        assert page.locator("#figure-levels-gender").evaluate("figure => figure.checkVisibility()")
        assert not scrolls_sideways(page)


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_the_inspection_shows_failures_copies_and_errors(browser, tmp_path, viewport):
    results = examples.results()
    with visit(browser, write_pages(results, tmp_path)[1], viewport) as page:
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("#crops img").count() == 48
        assert page.locator("#failures img").count() == 2
        assert "the JPEG ends early" in page.inner_text("#failures")
        assert page.locator("#duplicates .pair > p").all_inner_texts()[0].startswith("Filed under two people")
        assert results.samples["path"][30] in page.inner_text("#several-faces")
        worst = examples.measured(0.7).worst
        for side, pairs in enumerate((worst.false_matches, worst.false_non_matches)):
            pair = page.locator(".errors .pairs").nth(side).locator(".pair").first
            assert pair.locator("b").all_inner_texts() == [
                results.samples["subject"][n] for n in pairs[0][:2]
            ]
            assert pair.locator("img").count() == 4
        assert not scrolls_sideways(page)


def test_a_users_text_stays_text(browser, tmp_path):
    text = '"><u>x</u> & {{ 1 + 1 }}' + "w" * 80
    found = examples.breakdown(examples.covariate(text, (text, "<u>y</u>", "z"), demographic=True))
    method = MethodResult(text, examples.measured(0.7), {text: examples.measured(0.7)}, found)
    samples = examples.samples().assign(path=f"{text}.png", subject=f"Z{text}", detail=text)
    results = examples.results(
        title=text,
        protocol=text,
        notes=[text],
        methods={text: method},
        settings={text: text},
        samples=samples,
    )
    for path in write_pages(results, tmp_path):
        with visit(browser, path, PHONE) as page:
            assert page.inner_text("h1") == text
            assert page.locator("u").count() == 0
            assert not scrolls_sideways(page)


@pytest.mark.parametrize("fault", ['<img src="missing.png">', "<script>console.error('no')</script>"])
def test_the_browser_helper_notices_faults(browser, tmp_path, fault):
    (tmp_path / "page.html").write_text(fault)
    with pytest.raises(AssertionError), visit(browser, tmp_path / "page.html"):
        pass
