"""Headless Chromium, as installed on this system."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = '<img src=x onerror="alert(1)">/&#?%'
_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
_FLAGS += ["--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS) as browser:
        yield browser


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def titles(entries):
    return [entry["title"] for entry in entries]


def tab_to(page, control):
    """Fails unless the Tab key leads there."""
    control.wait_for()
    for _ in range(120):
        if control.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {control}")


def search(page, label, text):
    tab_to(page, page.get_by_role("combobox", name=label))
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def drop(page, name, text):
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(script, [name, text])
