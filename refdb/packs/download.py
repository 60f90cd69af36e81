"""Fetch a pack over HTTP. A broken download goes on where it stopped, in this run or the next."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

import httpx

from refdb.errors import InputError, LimitError, ReferenceFileError
from refdb.packs.manifest import BadPackError
from refdb.progress import Progress
from refdb.web import BrokenReply, Service

SIZE_LIMIT = 64 << 30
# A try that gains this much starts the count of tries afresh, so that a poor line still gets there.
WORTHWHILE_BYTES = 1 << 20


@contextmanager
def downloaded(address: str, reference: Path, token: str | None, progress: Progress) -> Iterator[Path]:
    """The file at `address`, kept beside the reference until it has been used or found bad."""
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("the token holds characters that no token has")
    reference.parent.mkdir(parents=True, exist_ok=True)
    download = _Download(reference, token, progress)
    with Service("The server", address, secret=token, heartbeat=download.report) as service:
        if service.url.path == "/":
            service.url = service.url.copy_with(path="/pack")
        while not service.retrying(lambda: download.go_on(service)):
            pass
    try:
        yield download.part
    except (BadPackError, InputError):
        download.discard()
        raise
    download.discard()


class _Download:
    def __init__(self, reference: Path, token: str, progress: Progress) -> None:
        self.part = reference.with_name(f"{reference.name}.download")
        # The address's hash and the server's name for this version of the file.
        self._label = reference.with_name(f"{reference.name}.download.version")
        self._token = token
        self._wants_token = False  # a host that serves packs to all is not shown the station's token
        self._progress = progress
        self._done = self._furthest = 0
        self._total: int | None = None

    def report(self) -> None:
        self._progress("Downloading", self._done, self._total)

    def discard(self) -> None:
        self._label.unlink(missing_ok=True)
        self.part.unlink(missing_ok=True)

    def go_on(self, service: Service) -> bool:
        """One request. True once the file is whole."""
        address = sha256(str(service.url).encode()).hexdigest()
        saved_address, _, version = self._saved_label().partition(" ")
        self._done = self.part.stat().st_size if saved_address == address and version else 0
        headers = {"Accept-Encoding": "identity"}
        if self._wants_token:
            headers["Authorization"] = f"Bearer {self._token}"  # httpx drops it on a redirect elsewhere
        if self._done:
            self._done -= 1  # a whole file then still has a byte to ask for
            headers |= {"Range": f"bytes={self._done}-", "If-Range": version}
        self._furthest = max(self._furthest, self._done)
        try:
            with service.stream(headers=headers) as reply:
                if reply.status_code == 401 and self._token and not self._wants_token:
                    self._wants_token = True
                    return False
                self._accept(service, reply)
                self._save(reply, f"{address} {_version(reply)}")
        except (httpx.TransportError, BrokenReply):
            if self._done < self._furthest + WORTHWHILE_BYTES:
                raise
            self._furthest = self._done
            return False
        return True

    def _saved_label(self) -> str:
        return self._label.read_text("utf-8") if self._label.exists() and self.part.exists() else ""

    def _accept(self, service: Service, reply: httpx.Response) -> None:
        if reply.status_code in (401, 403):
            cause = "refuses this token" if self._wants_token else "needs a token"
            raise service.error(f"{cause}: give the one that `conspec serve` printed, in CONSPEC_TOKEN")
        if reply.status_code not in (200, 206, 416):
            raise service.error(f"answered {service.describe(reply)}")
        extent, _, total = reply.headers.get("Content-Range", "").partition("/")
        if reply.status_code == 200:
            self._done, total = 0, reply.headers.get("Content-Length", "")
        elif not extent.startswith(f"bytes {self._done}-"):
            self.discard()
            raise BrokenReply("the download could not be resumed")
        self._total = int(total) if total.isdecimal() else None

    def _save(self, reply: httpx.Response, label: str) -> None:
        try:
            with self.part.open("ab") as file:
                file.truncate(self._done)
                os.fsync(file.fileno())  # so that the new label never names the old bytes
                self._label.write_text(label, "utf-8")
                for chunk in reply.iter_bytes():
                    if max(self._done, self._total or 0) > SIZE_LIMIT:
                        raise LimitError(f"the download is larger than the limit of {SIZE_LIMIT >> 30} GB")
                    self._done += file.write(chunk)
                    self.report()
        except OSError as error:
            raise ReferenceFileError(f"{self.part}: cannot save the download: {error.strerror}") from error
        if self._total and self._done < self._total:
            raise BrokenReply("the download ended early")


def _version(reply: httpx.Response) -> str:
    tag: str = reply.headers.get("ETag", "")
    version: str = tag if tag.startswith('"') else reply.headers.get("Last-Modified", "")
    return version if version.isascii() else ""
