"""Opening a report in a real Chromium."""

import base64
import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

# The report forbids scripts, so a page around it does the looking.
PROBE = """<!DOCTYPE html><iframe src="{url}" width="{width}" height="900"></iframe><pre></pre>
<script>
document.querySelector("iframe").onload = event => {{
  const page = event.target.contentDocument;
  document.querySelector("pre").textContent = JSON.stringify({{
    text: page.body.innerText,
    first: page.querySelector("p").innerText,
    drawn: [...page.images].map(image => image.naturalWidth > 0),
    shown: [...page.images].map(image => [image.currentSrc.split(",")[1], image.width]),
    sources: [...page.querySelectorAll("[src], [href]")].map(e => (e.src || e.href).slice(0, 5)),
    scripts: page.scripts.length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  }});
}};
</script>"""


def smallest_text(seen):
    """Of each figure, in the browser's pixels."""
    for encoded, width in seen["shown"]:
        figure = ElementTree.fromstring(base64.b64decode(encoded))
        styles = " ".join(text.get("style", "") for text in figure.findall(".//{*}text"))
        size = min(map(float, re.findall(r"([\d.]+)px", styles)))
        yield size * width / float(figure.get("viewBox").split()[2])


def seen_in_browser(report, scratch, width=380):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    alone = shutil.copy(report, scratch / "alone.html")
    probe = scratch / "probe.html"
    probe.write_text(PROBE.format(url=alone.as_uri(), width=width))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"]
    flags += [f"--user-data-dir={scratch / 'browser'}"] + ["--no-sandbox"] * (os.geteuid() == 0)
    page = subprocess.run(
        [chromium, *flags, "--dump-dom", probe.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=200,
    ).stdout
    return json.loads(html.unescape(re.search("<pre>(.+?)</pre>", page, re.DOTALL)[1]))
