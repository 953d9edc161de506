"""Visits every kind of page that links lead to, and reports what is wrong with how it looks.

With MMCSC_SCREENSHOTS set to a folder, it also leaves a picture of each there.
"""

import os
import re
from collections import deque
from pathlib import Path
from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 800}
EVERY_LOOK = [(size, scheme) for size in (LAPTOP, PHONE) for scheme in ("light", "dark")]
_DOWNLOAD = re.compile(r"\.\w{2,4}$|/(download|sheet|adapter)/$")


def serious_faults(page):
    violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    return [
        f"{each['id']} at {each['nodes'][0]['target']}"
        for each in violations
        if each["impact"] in ("serious", "critical")
    ]


def faults_of(page, looks, name):
    faults = []
    for size, scheme in looks:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        found = serious_faults(page)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append("scrolls sideways")
        faults += [f"{name} ({size['width']} px, {scheme}): {fault}" for fault in found]
        if folder := os.environ.get("MMCSC_SCREENSHOTS"):
            file = re.sub(r"\W+", "-", f"{name}-{size['width']}-{scheme}").strip("-")
            page.screenshot(path=Path(folder) / f"{file}.png", full_page=True)
    page.set_viewport_size(LAPTOP)
    return faults


def crawl(page, looks, label, also=()):
    """The kinds of page seen, and their faults. Addresses that differ only in numbers are one kind."""
    waiting, seen, faults = deque([*also, "/"]), set(), []
    while waiting:
        address = waiting.popleft()
        path = urlsplit(address).path
        kind = re.sub(r"^/prompts/.+", "/prompts/N/", re.sub(r"\d+", "N", path))
        if (kind in seen and address not in also) or address in seen or _DOWNLOAD.search(path):
            continue
        seen |= {kind, address}
        if "text/html" not in page.request.get(address).headers["content-type"]:
            continue
        if (status := page.goto(address).status) != 200:
            faults.append(f"{address}: status {status}")
        faults += faults_of(page, looks, f"{label} {address[:60]}")
        waiting += page.eval_on_selector_all(
            "a[href]",
            "links => links.filter(a => a.origin == location.origin).map(a => a.pathname + a.search)",
        )
    return seen, faults
