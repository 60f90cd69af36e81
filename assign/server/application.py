"""Put the routes together behind the guard, with one boundary for errors."""

import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from assign.routes import computing_routes
from assign.server.guard import Access, Guard, refusal_reply
from assign.server.jobs import Jobs
from assign.server.served import Served
from refdb import __version__
from refdb.errors import ConspecError, InputError, LimitError, UnknownTaxonError
from refdb.routes import Problem, json_reply, reference_routes
from refdb.store.connection import explained

_STATUSES = {LimitError: 413, UnknownTaxonError: 404, InputError: 422, ConspecError: 503}
_EXPECTED = (HTTPException, RequestValidationError, ConspecError, sqlite3.Error, OSError)


def make_application(served: Served, access: Access) -> FastAPI:
    jobs = Jobs(lambda error: _refusal(error, served.path).detail)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await anyio.to_thread.run_sync(jobs.close)
        served.close()

    async def refuse(_: Request, error: Exception) -> Response:
        return refusal_reply(_refusal(error, served.path))

    application = FastAPI(
        title="conspec",
        version=__version__,
        summary="Identify DNA barcodes against this station's reference.",
        docs_url=None,  # both pages would load their scripts from the internet
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if access.token else [],  # only describes it
        responses={status: {"model": Problem, "description": "Refused"} for status in ("4XX", 503)},
        exception_handlers=dict.fromkeys(_EXPECTED, refuse),
        generate_unique_id_function=lambda route: route.name,
    )
    application.add_middleware(Guard, access=access)
    application.include_router(reference_routes(served.reference, served.pack))
    application.include_router(computing_routes(served, jobs))

    @application.get("/", include_in_schema=False)
    async def index() -> Response:
        paths = list(application.openapi()["paths"])
        return json_reply(
            {"name": "conspec", "version": __version__, "openapi": "/openapi.json", "paths": paths}
        )

    return application


def _refusal(error: Exception, path: Path) -> HTTPException:
    """One line for the client, which learns nothing of this computer's folders."""
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:200]
        if isinstance(first.get("input"), bytes):
            return HTTPException(415, "send the body as JSON, with `Content-Type: application/json`")
        return HTTPException(413 if first["type"] == "too_long" else 422, f"{place}: {first['msg']}")
    if isinstance(error, sqlite3.Error):
        error = explained(path, error)
    if isinstance(error, ConspecError):
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        place, _, cause = str(error).partition(": ")
        names_a_file = cause and Path(place).name != place and '"' not in place
        return HTTPException(status, f"{Path(place).name}: {cause}" if names_a_file else str(error))
    logging.getLogger("conspec").error("A request failed: %r", error)
    return HTTPException(503, "the server could not do this; its log says why")
