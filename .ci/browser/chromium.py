"""Compiles WGSL in headless Chromium, on a WebGPU device with the default limits."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("compile.html")
SECONDS = 1500
FLAGS = [
    "--headless",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


class Server(HTTPServer):
    """Serves the page and its shaders on loopback, and keeps the report that it posts."""

    timeout = 1

    def __init__(self, shaders: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {"/": PAGE.read_bytes(), "/shaders": json.dumps(shaders).encode()}
        self.report: dict[str, Any] | None = None


class Handler(BaseHTTPRequestHandler):
    server: Server
    # Chromium opens spare connections, which must not hold up the others.
    timeout = 10

    def do_GET(self) -> None:
        self.send_response(200 if self.path in self.server.files else 404)
        self.end_headers()
        self.wfile.write(self.server.files.get(self.path, b""))

    def do_POST(self) -> None:
        self.server.report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def program() -> str:
    found = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if found is None:
        raise SystemExit("Chromium was not found: install it, or name it in CHROMIUM")
    return found


def refusals(shaders: list[str]) -> list[str | None]:
    """Why each shader was refused, or None for one that was not."""
    with (
        Server(shaders) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        command = [program(), *FLAGS, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")
        command.append(f"http://127.0.0.1:{server.server_port}/")
        log = Path(profile, "output")
        with log.open("w") as output:
            browser = subprocess.Popen(command, stdout=output, stderr=output, process_group=0)
        deadline = time.monotonic() + SECONDS
        try:
            while server.report is None and browser.poll() is None and time.monotonic() < deadline:
                server.handle_request()
        finally:
            if browser.poll() is None:
                os.killpg(browser.pid, signal.SIGKILL)
                browser.wait()
        report = server.report or {"error": "it ended or timed out without a report"}
        if "error" in report:
            raise SystemExit(f"{log.read_text()}\nChromium compiled nothing: {report['error']}")
        return list(report["refusals"])
