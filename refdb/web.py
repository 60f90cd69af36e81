"""Talk to a web service politely: paced, with bounded retries, and with its secret kept out of messages."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Self, TypeVar

import httpx
import tenacity

from refdb import __version__
from refdb.errors import ConspecError, InputError

Result = TypeVar("Result")

ATTEMPTS = 8
UNREACHABLE_ATTEMPTS = 3  # with no network at all, say so within seconds
FIRST_WAIT = 1.0
LONGEST_WAIT = 120.0
SILENCE_LIMIT = 180.0
REPLY_TIME_LIMIT = 1800.0
REPLY_SIZE_LIMIT = 512 << 20


class ServiceError(ConspecError):
    """A service that cannot be reached, refuses us, or keeps giving broken replies."""


class BrokenReply(Exception):
    """A failure that another try may cure."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


class Service:
    """`heartbeat` is called while waiting, so that a progress callback can cancel."""

    def __init__(
        self,
        name: str,
        address: str,
        *,
        interval: float = 0.0,
        secret: str | None = None,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        self.name = name
        self._interval = interval
        self._secret = secret
        self._heartbeat = heartbeat
        self._next_request = 0.0
        self._answered = False
        try:
            self.url = httpx.URL(address)
        except httpx.InvalidURL as error:
            raise InputError(f"{name}: the address cannot be used: {error}") from None
        if self.url.scheme not in ("http", "https") or not self.url.host:
            raise InputError(f"{name}: the address must start with http:// or https:// and name a host")
        self._client = httpx.Client(
            headers={"User-Agent": f"conspec/{__version__}"}, timeout=httpx.Timeout(SILENCE_LIMIT, connect=15)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def retrying(self, attempt: Callable[[], Result]) -> Result:
        """Call `attempt` until it neither raises BrokenReply nor loses the connection."""
        retry = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type((BrokenReply, httpx.RequestError)),
            stop=lambda state: state.attempt_number >= (ATTEMPTS if self._answered else UNREACHABLE_ATTEMPTS),
            wait=_back_off,
            sleep=self._sleep,
            before_sleep=self._announce_wait,
        )
        try:
            return retry(attempt)
        except tenacity.RetryError as error:
            tries, cause = error.last_attempt.attempt_number, _cause(error.last_attempt.exception())
            state = "kept failing" if self._answered else f"cannot be reached at {self.url.netloc.decode()}"
            raise self.error(f"{state} ({tries} tries): {cause}") from None

    @contextmanager
    def stream(
        self,
        endpoint: str = "",
        *,
        query: Mapping[str, str | int] | None = None,
        form: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[httpx.Response]:
        """One paced request: a POST if there is a `form`, which is never sent on to another address."""
        self._sleep(self._next_request - time.monotonic())
        url = self.url.copy_with(path=f"{self.url.path.rstrip('/')}/{endpoint}") if endpoint else self.url
        method = "POST" if form else "GET"
        with self._client.stream(
            method, url, params=query, data=form, headers=headers, follow_redirects=not form
        ) as reply:
            # Counted from the reply, so that no delay on the way can bunch two requests up.
            self._next_request = time.monotonic() + self._interval
            self._answered = True
            if reply.status_code in (408, 429) or reply.is_server_error:
                wait = reply.headers.get("Retry-After", "")
                raise BrokenReply(self.describe(reply), float(wait) if wait.isdecimal() else 0.0)
            yield reply

    def text(self, reply: httpx.Response) -> str:
        body = bytearray()
        deadline = time.monotonic() + REPLY_TIME_LIMIT
        for chunk in reply.iter_bytes():
            body += chunk
            self._heartbeat()
            if len(body) > REPLY_SIZE_LIMIT or time.monotonic() > deadline:
                raise self.error("sent a reply that does not end")
        return body.decode("utf-8", "replace")

    def describe(self, reply: httpx.Response) -> str:
        return f"HTTP {reply.status_code} {self.excerpt(self.text(reply))}".strip()

    def excerpt(self, text: str) -> str:
        """The start of a reply, for a message. The secret goes first, so that the cut leaves none of it."""
        return " ".join(self._without_secret(text)[:2000].split())[:200]

    def error(self, cause: str) -> ServiceError:
        return ServiceError(self._without_secret(f"{self.name} {cause}"))

    def _without_secret(self, text: str) -> str:
        return text.replace(self._secret, "[hidden]") if self._secret else text

    def _sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._heartbeat()
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.2))
            self._heartbeat()

    def _announce_wait(self, state: tenacity.RetryCallState) -> None:
        cause = self._without_secret(_cause(_failure(state)))
        message = "%s: %s. Trying again in %.0f s."
        logging.getLogger("conspec").info(message, self.name, cause.rstrip("."), state.upcoming_sleep)


def _back_off(state: tenacity.RetryCallState) -> float:
    asked = getattr(_failure(state), "wait", 0.0)
    own = tenacity.wait_exponential(FIRST_WAIT) + tenacity.wait_random(0, FIRST_WAIT / 4)
    return min(max(asked, own(state)), LONGEST_WAIT)


def _failure(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _cause(error: BaseException | None) -> str:
    return str(error) or type(error).__name__
