"""A headless Chromium with one tab, driven over its DevTools protocol."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

from aec.core.errors import InputError, RunError

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
START_TIMEOUT = 60.0
PORTS = {"http": 80, "https": 443}

_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-gpu", "--disable-extensions"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--no-proxy-server", "--webrtc-ip-handling-policy=disable_non_proxied_udp", "--block-new-web-contents"),
    *("--password-store=basic", "--use-mock-keychain", "--disable-dev-shm-usage", "--lang=en-US"),
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,SpareRendererForSitePerProcess",
)
# Chromium reads the protocol from descriptor 3, writes it to 4, and quits when they close, even if we are killed.
_WITH_PIPE = ("sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh")


def find_chromium(given: str | None) -> str:
    if os.name != "posix":
        raise InputError("Web pages are driven on Linux and macOS only. On Windows, run aec under WSL.")
    named = given or os.environ.get("AEC_CHROMIUM")
    if found := next(filter(None, map(shutil.which, [named] if named else PROGRAMS)), None):
        return found
    raise InputError(
        f"{f'{named} is not a program' if named else 'Chromium is not on PATH'}. Install Chromium, with "
        "`apt-get install chromium` or `brew install --cask chromium`, or name its program in AEC_CHROMIUM."
    )


class Browser:
    """It can reach only the servers of `addresses`, and loads only what `permits(url, is_page)`."""

    def __init__(
        self, program: str, addresses: Iterable[str], permits: Callable[[str, bool], bool], timeout: float
    ) -> None:
        self._permits, self.timeout, self._ids, self._buffer = permits, START_TIMEOUT, count(1), b""
        self._session: str | None = None
        self._loading = False
        self.refused: list[str] = []
        folder = Path(tempfile.mkdtemp(prefix="aec-chromium-"))
        self._log = folder / "log"
        # Requests are checked one by one, but WebSockets are not requests, so no other server may even resolve.
        servers = [part for part in map(urlsplit, addresses) if part.scheme in PORTS]
        hosts = [part.netloc if part.port else f"{part.netloc}:{PORTS[part.scheme]}" for part in servers]
        rules = ", ".join([*(f"MAP {host} {host}" for host in hosts), "MAP * ~NOTFOUND"])
        flags = [*_FLAGS, f"--user-data-dir={folder}", f"--host-resolver-rules={rules}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        self._socket, theirs = socket.socketpair()
        with theirs, self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*_WITH_PIPE, program, *flags, "about:blank"],
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                env=os.environ | {"TMPDIR": str(folder)},
                start_new_session=True,
            )
        self.close = weakref.finalize(self, _stop, self.process, self._socket, folder)
        self.send("Fetch.enable")
        self.send("Browser.setDownloadBehavior", behavior="deny")
        tabs = [one for one in self.send("Target.getTargets")["targetInfos"] if one["type"] == "page"]
        self._tab = (tabs[0] if tabs else self.send("Target.createTarget", url="about:blank"))["targetId"]
        self._session = self.send("Target.attachToTarget", targetId=self._tab, flatten=True)["sessionId"]
        self.send("Page.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)
        self.timeout = timeout

    def send(self, method: str, **parameters: Any) -> dict[str, Any]:
        number, deadline = self._post(method, parameters, self._session), monotonic() + self.timeout
        while (message := self._receive(deadline)).get("id") != number:
            pass
        if "error" in message:
            raise RunError(f"Chromium refused {method}: {message['error']['message']}")
        return message["result"]

    def open(self, url: str) -> None:
        # An address that differs only after its "#" would not be loaded again.
        for address in ["about:blank"] * ("#" in url) + [url]:
            if error := self.send("Page.navigate", url=address).get("errorText"):
                raise RunError(f"Chromium could not open {url} ({error}). Check the address, and that it is served.")
            self.wait(0)

    def stop_drawing(self) -> None:
        """That halves the cost of a step, but the page gets no animation frames and no focus events."""
        self.send("Emulation.setFocusEmulationEnabled", enabled=False)
        window = self.send("Browser.getWindowForTarget")["windowId"]
        self.send("Browser.setWindowBounds", windowId=window, bounds={"windowState": "minimized"})

    def evaluate(self, script: str) -> Any:
        reply = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        if details := reply.get("exceptionDetails"):
            reason = details.get("exception", {}).get("description", details["text"]).partition("\n")[0]
            raise RunError(f"The script {script[:60]!r} failed in the page: {reason}")
        return reply["result"].get("value")

    def wait(self, seconds: float) -> None:
        """Serve the page's requests for so long, and then until it has loaded."""
        end = monotonic() + seconds
        with suppress(TimeoutError):
            while monotonic() < end:
                self._handle(self._read(end))
        while self._loading:
            self._receive(end + self.timeout)

    def _post(self, method: str, parameters: dict[str, Any], session: str | None) -> int:
        message = {"id": (number := next(self._ids)), "method": method, "params": parameters}
        try:
            self._socket.sendall(json.dumps(message | ({"sessionId": session} if session else {})).encode() + b"\0")
        except OSError as error:
            raise self._lost("has stopped") from error
        return number

    def _receive(self, deadline: float) -> dict[str, Any]:
        try:
            return self._handle(self._read(deadline))
        except TimeoutError as error:
            raise self._lost(f"gave no answer within {self.timeout:g} s") from error

    def _read(self, deadline: float) -> dict[str, Any]:
        while b"\0" not in self._buffer:
            if (left := deadline - monotonic()) <= 0:
                raise TimeoutError
            self._socket.settimeout(left)
            data = b""
            with suppress(ConnectionError):
                data = self._socket.recv(1 << 20)
            if not data:
                raise self._lost("has stopped")
            self._buffer += data
        self._socket.settimeout(self.timeout)
        message, _, self._buffer = self._buffer.partition(b"\0")
        return json.loads(message)

    def _handle(self, message: dict[str, Any]) -> dict[str, Any]:
        event = message.get("params", {})
        match message.get("method"):
            case "Fetch.requestPaused":
                url, request = event["request"]["url"], {"requestId": event["requestId"]}
                if self._permits(url, event["resourceType"] == "Document"):
                    self._post("Fetch.continueRequest", request, None)
                else:
                    # An aborted navigation leaves the page as it was.
                    self._post("Fetch.failRequest", request | {"errorReason": "Aborted"}, None)
                    self.refused += [url] * (event["resourceType"] == "Document")
            case "Page.javascriptDialogOpening":
                self._post("Page.handleJavaScriptDialog", {"accept": event["type"] != "confirm"}, self._session)
            case "Page.frameStartedLoading" | "Page.frameStoppedLoading" as change if event["frameId"] == self._tab:
                self._loading = change == "Page.frameStartedLoading"
            case "Inspector.targetCrashed" | "Target.detachedFromTarget":
                raise self._lost("lost its page")
        return message

    def _lost(self, how: str) -> RunError:
        starting = self._session is None and self.close.alive
        said = self._log.read_text(errors="replace").strip().rpartition("\n")[2] if starting else ""
        self.close()
        if starting:
            return RunError(f"Chromium did not start. Install it again, or name another in AEC_CHROMIUM. {said}")
        return RunError(f"Chromium {how}. Finished episodes are kept, so run the command again.")


def _stop(process: subprocess.Popen[bytes], pipe: socket.socket, folder: Path) -> None:
    pipe.close()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    shutil.rmtree(folder, ignore_errors=True)
