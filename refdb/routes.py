"""The reference's HTTP routes. They only read."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

import anyio
from fastapi import APIRouter, Query, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from pydantic import BaseModel

from refdb import __version__, depth
from refdb.ranks import RANKS
from refdb.reference import Branch, Reference, Taxon
from refdb.store.records import STATUSES, Record, find_records, iter_records
from refdb.store.summary import MarkerSummary, summarise

PAGE_ROWS = 1000
NAME_LENGTH = 300

Row = TypeVar("Row")

_LARGEST = 2**31 - 1
_Id = Annotated[int, InPath(ge=0, le=_LARGEST)]
_Limit = Annotated[int, Query(ge=1, le=PAGE_ROWS)]
_Offset = Annotated[int, Query(ge=0, le=_LARGEST)]
_Count = Annotated[int | None, Query(ge=0, le=_LARGEST)]
_Name = Annotated[str | None, Query(max_length=NAME_LENGTH)]
_SORTS = [sign + column for column in depth.COLUMNS for sign in ("", "-")]


def _one_of(*choices: str) -> Any:
    return Query(pattern=f"^({'|'.join(choices)})$")


class Problem(BaseModel):
    """The body of every refusal."""

    detail: str


class Rows(BaseModel, Generic[Row]):
    version: str
    fingerprint: str
    results: list[Row]


class Page(Rows[Row], Generic[Row]):
    next_offset: int | None  # None on the last page


class Info(Rows[MarkerSummary]):
    name: str
    size: int
    simulated: bool
    decisions: int
    notes: list[str]


def json_reply(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """JSON in ASCII, which any text that a client sent can be written in."""
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")


def _rows(reference: Reference, rows: list[dict[str, Any]], **more: object) -> Response:
    return json_reply(
        {"version": __version__, "fingerprint": reference.fingerprint(), **more, "results": rows}
    )


def _page(reference: Reference, rows: list[dict[str, Any]], limit: int, offset: int) -> Response:
    """`rows` holds one more than `limit` if another page follows."""
    return _rows(reference, rows[:limit], next_offset=offset + limit if len(rows) > limit else None)


def _marker(reference: Reference, name: str | None) -> str | None:
    return reference.marker_name(name, held=True) if name else None


def reference_routes(current: Callable[[], Reference], current_pack: Callable[[], Path]) -> APIRouter:
    """Each request reads one state of the reference that `current` gives."""
    router = APIRouter(tags=["reference"])

    @router.get("/info", response_model=Info)
    def info() -> Response:
        """What the reference holds, for each marker."""
        with (reference := current()).snapshot():
            summary = summarise(reference)
            about = {name: getattr(summary, name) for name in ("size", "simulated", "decisions")}
            rows = [marker.row() for marker in summary.markers]
            return _rows(reference, rows, name=summary.path.name, notes=summary.notes(), **about)

    @router.get("/taxa", response_model=Rows[Taxon])
    def search_taxa(
        q: Annotated[str, Query(max_length=NAME_LENGTH)],
        rank: Annotated[str | None, _one_of(*RANKS)] = None,
        limit: _Limit = 20,
    ) -> Response:
        """Taxa with a name, a synonym or a later word that starts with `q`."""
        with (reference := current()).snapshot():
            return _rows(reference, [asdict(taxon) for taxon in reference.search_taxa(q, rank, limit)])

    @router.get("/taxa/{taxon_id}", response_model=Taxon)
    def taxon(taxon_id: _Id) -> Response:
        """A taxon with its lineage."""
        with (reference := current()).snapshot():
            return json_reply(asdict(reference.taxon(taxon_id)))

    @router.get("/taxa/{taxon_id}/children", response_model=Rows[Branch])
    def children(taxon_id: _Id, marker: _Name = None) -> Response:
        """The taxa directly below one, with their counts."""
        with (reference := current()).snapshot():
            branches = reference.children(reference.taxon(taxon_id).id, _marker(reference, marker))
            return _rows(reference, [asdict(branch) for branch in branches])

    @router.get("/depth", response_model=Page[depth.Depth])
    def list_depth(
        taxon: _Name = None,
        marker: _Name = None,
        level: Annotated[list[Literal["too_few", "low_power", "adequate"]] | None, Query()] = None,
        grade: Annotated[list[Literal["A", "B", "C", "D", "E"]] | None, Query()] = None,
        min_specimens: _Count = None,
        max_specimens: _Count = None,
        max_gap: Annotated[float | None, Query(allow_inf_nan=False)] = None,
        sort: Annotated[str, _one_of(*_SORTS)] = "species",
        limit: _Limit = PAGE_ROWS,
        offset: _Offset = 0,
    ) -> Response:
        """The rows of `conspec depth`."""
        with (reference := current()).snapshot():
            bounds = (min_specimens, max_specimens, max_gap)
            filters = depth.DepthFilter(_marker(reference, marker), level or (), grade or (), *bounds)
            within = reference.find_taxon(taxon) if taxon else None
            found = depth.iter_depth(reference, within, filters, sort, limit + 1, offset)
            return _page(reference, [species.row() for species in found], limit, offset)

    @router.get("/records", response_model=Page[Record])
    def list_records(
        taxon: _Name = None,
        marker: _Name = None,
        status: Annotated[str | None, _one_of(*STATUSES)] = None,
        limit: _Limit = 100,
        offset: _Offset = 0,
    ) -> Response:
        """Records at and below a taxon, with their sequences."""
        with (reference := current()).snapshot():
            within = reference.find_taxon(taxon).id if taxon else None
            marker = _marker(reference, marker)
            found = iter_records(
                reference, within, marker=marker, status=status, limit=limit + 1, offset=offset
            )
            return _page(reference, [record.row() for record in found], limit, offset)

    @router.get("/records/{accession:path}", response_model=Rows[Record])
    def records(accession: Annotated[str, InPath(max_length=NAME_LENGTH)]) -> Response:
        """The records with an accession: one for each marker and source."""
        with (reference := current()).snapshot():
            if found := find_records(reference, accession):
                return _rows(reference, [record.row() for record in found])
        return json_reply({"detail": f'the reference has no record "{accession}"'}, 404)

    building = anyio.Lock()  # those who wait for a pack hold no thread
    download: dict[str, Any] = {"content": {"application/octet-stream": {}}, "description": "The pack"}

    @router.head("/pack", include_in_schema=False)
    @router.get("/pack", response_class=FileResponse, responses={200: download, 206: download})
    async def pack() -> Response:
        """The current pack, for `conspec pull`. `Range` and `If-Range` resume a download."""
        async with building:
            path = await anyio.to_thread.run_sync(current_pack)
        return FileResponse(path, media_type="application/octet-stream", filename="reference.conspec")

    return router
