import pytest

from tests.building import skip_outside_ci
from tests.reviewing.driving import CHROMIUM, CHROMIUM_FLAGS, Review


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        skip_outside_ci("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def context(browser):
    with browser.new_context(viewport={"width": 1440, "height": 1100}) as context:
        yield context


@pytest.fixture
def start():
    """Start reviews that are stopped afterwards, whatever the test did."""
    started = []

    def start(*arguments, **options):
        started.append(Review(*arguments, **options))
        return started[-1]

    yield start
    for review in started:
        if review.process.poll() is None:
            review.stop()
