"""Uses the page in headless Chromium as a visitor would, and compares its numbers with Flex's.

Takes the folder of the built page, and then the command that runs `page_on_flex`.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np
from chromium import FLAGS, SECONDS, program
from playwright.sync_api import Browser, Page, expect, sync_playwright

WEDGE = "v 0 0 0\nv 4 0 0\nv 0 3 0\nv 1 1 2\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
NUMBERS = "({ ...shown, slices: [...shown.slices], depths: [...shown.depths] })"


def settled(page: Page, title: str) -> dict[str, Any]:
    """What the page shows once it has trained on the mesh of that title."""
    page.evaluate("import('./page.js').then((page) => { globalThis.shown = page.shown })")
    has_ended = """(title) => document.querySelector("#controls").disabled ||
        shown.settled && document.querySelector("#status").textContent.startsWith(title)"""
    page.wait_for_function(has_ended, arg=title, timeout=SECONDS * 1000, polling=500)
    expect(page.locator("#problem")).to_be_empty()
    return dict(page.evaluate(NUMBERS))


def compare(shown: dict[str, Any], on_flex: list[str], mesh: str) -> None:
    view = [str(shown[name]) for name in ("z", "yaw", "pitch")]
    flex = json.loads(subprocess.check_output([*on_flex, mesh, *view]))
    losses = np.array(shown["losses"])
    np.testing.assert_allclose(losses, flex["losses"], rtol=0.01)
    assert losses[-1] < losses[0] / 50, f"the loss fell only from {losses[0]} to {losses[-1]}"
    print(f"{Path(mesh).name}: the loss fell from {losses[0]:.2e} to {losses[-1]:.2e}")
    for name in ("slices", "depths"):
        # A miss is infinite, which JSON has as null.
        ours, theirs = (
            np.nan_to_num(np.array(side[name], float), nan=10, posinf=10).reshape(2, -1)
            for side in (shown, flex)
        )
        assert ((theirs < 10).mean(axis=1) > 0.03).all(), f"the {name} are empty"
        # The field's gradients are added in another order, and a ray may graze an outline.
        agreeing = (np.abs(ours - theirs) <= [[1e-4], [2e-3]]).mean(axis=1)
        print(
            f"  {name}: {agreeing[0]:.3%} of the mesh's agree, and {agreeing[1]:.3%} of the field's"
        )
        assert (agreeing >= 0.998).all()


def visit(page: Page, on_flex: list[str], scratch: Path) -> None:
    first = settled(page, "knot")
    compare(first, on_flex, "knot")

    for name, text, cause in [
        ("cut.obj", "v 0 0 0\nv 1 0", "line 2"),
        ("<b>notes.txt", WEDGE, "<b>notes.txt"),
        ("dot.obj", "v 1 1 1\nf 1 1 1\n", "cannot be scaled"),
    ]:
        page.evaluate(DROP, [name, text])
        expect(page.locator("#problem")).to_contain_text(cause)
        expect(page.locator("#status")).to_contain_text("knot")

    wedge = scratch / "wedge.obj"
    wedge.write_text(WEDGE)
    page.set_input_files("#file", wedge)
    page.fill("#z", "-0.2")
    page.drag_and_drop(".orbit >> nth=0", ".orbit >> nth=1")
    second = settled(page, wedge.name)
    assert second["z"] == -0.2 and second["yaw"] != first["yaw"], "the controls did nothing"
    compare(second, on_flex, str(wedge))


def opened(browser: Browser, address: str, script: str = "") -> Page:
    page = browser.new_page()
    page.on("console", lambda message: print("console:", message.text[:2000]))
    page.on("pageerror", lambda error: print("error:", error))
    page.add_init_script(script)
    page.goto(address)
    return page


def main() -> None:
    site, *on_flex = sys.argv[1:]
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as scratch,
    ):
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        browser = playwright.chromium.launch(executable_path=program(), args=FLAGS)
        for script, cause in [
            ("delete Navigator.prototype.gpu", "has no WebGPU"),
            ("GPU.prototype.requestAdapter = async () => null", "offers no GPU"),
        ]:
            expect(opened(browser, address, script).locator("#problem")).to_contain_text(cause)
        visit(opened(browser, address), on_flex, Path(scratch))


if __name__ == "__main__":
    main()
