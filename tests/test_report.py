"""report.html in a real Chromium."""

import os
import shutil

import pytest
from helpers import need, results
from selenium import webdriver
from selenium.webdriver.common.by import By

from twinvox import Turn
from twinvox.diarization.page import Drawing, write_page
from twinvox.evaluation.report import Section, write_report

QUIET = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


@pytest.fixture
def browser(tmp_path):
    options = webdriver.ChromeOptions()
    options.binary_location = need(shutil.which("chromium"), "chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for switch in [*QUIET.split(), f"user-data-dir={tmp_path}/profile", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{switch}")
    with webdriver.Chrome(
        options, webdriver.ChromeService(need(shutil.which("chromedriver"), "chromedriver"))
    ) as driver:
        yield driver


def test_the_report_stands_alone_leads_with_the_answer_and_fits_a_phone(browser, finished, tmp_path):
    browser.get(f"file://{shutil.copy(finished / 'report.html', tmp_path)}")
    errors = results(finished)
    leader = min(
        (name for name, _ in errors), key=lambda name: (errors[name, "full"] + errors[name, "3s"], name != "best")
    )
    answer = browser.find_element(By.ID, "answer")
    assert f"fewest errors is “{leader}”" in answer.text
    assert f"{errors[leader, '3s']:.2f}% (" in answer.text
    assert answer.location["y"] < 200
    assert browser.execute_script("return [...document.images].map(image => image.naturalWidth > 300)") == [True] * 3
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []

    settings = browser.find_element(By.XPATH, "//details[summary/h2='Settings']")
    assert "--num-gauss" not in settings.text
    settings.find_element(By.TAG_NAME, "summary").click()
    assert "--num-gauss 16" in settings.text
    browser.set_window_size(390, 800)
    assert browser.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")


def test_markup_in_an_id_stays_text(browser, tmp_path):
    markup = "</td><script>document.title='ran'</script><b>é"
    write_report(tmp_path, markup, [markup], [markup], [Section("Left out", [markup], rows=[{"id": markup}])])
    browser.get((tmp_path / "report.html").as_uri())
    assert browser.title == markup
    assert browser.find_element(By.TAG_NAME, "body").text.count(markup) == 5


def test_the_page_of_turns_stands_alone_draws_them_in_place_and_keeps_names_as_text(browser, tmp_path):
    name = '"><script>alert(1)</script>'
    turns = [Turn(name, None, 0, 30), Turn("b", None, 30, 90), Turn(name, None, 100, 120)]
    write_page(tmp_path / "page.html", [Drawing(name, 120, {"": turns}), Drawing("long", 7200, {"": turns})])
    browser.get(f"file://{tmp_path}/page.html")
    assert browser.find_element(By.CLASS_NAME, "name").text == f"{name} 0:50"
    lane = browser.find_elements(By.CLASS_NAME, "lane")[1]
    bar, whole = lane.find_element(By.TAG_NAME, "i").rect, lane.rect
    assert ((bar["x"] - whole["x"]) / whole["width"], bar["width"] / whole["width"]) == pytest.approx(
        (0.25, 0.5), abs=0.01
    )
    assert (
        browser.execute_script("return document.scripts.length + performance.getEntriesByType('resource').length") == 0
    )
    browser.set_window_size(390, 800)
    assert browser.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")
