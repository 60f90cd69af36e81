"""Run a job's batches in order, on local threads or on a Dask cluster, through the same function."""

import os
import threading
from collections.abc import Callable, Generator, Iterable
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, TypeVar

from assign.identify import Identifier
from assign.settings import Settings
from refdb import __version__
from refdb.errors import ConspecError, ReferenceFileError
from refdb.parallel import map_threads, ordered_results
from refdb.reference import Reference

Item = TypeVar("Item")
Result = TypeVar("Result")

_PATIENCE_SECONDS = 20


class _Job(NamedTuple):
    path: str
    digest: str
    settings: Settings


def map_work(
    identifier: Identifier,
    work: Callable[[Identifier, Item], Result],
    items: Iterable[Item],
    scheduler: str | None = None,
) -> Generator[Result, None, None]:
    """`work(identifier, item)` for each item. For a cluster, `work`, items and results must pickle."""
    if scheduler is None:
        yield from map_threads(partial(work, identifier), items, identifier.threads)
        return
    try:
        import distributed
    except ImportError as error:
        raise ConspecError('--scheduler needs Dask: install conspec with its "cluster" extra') from error
    job = _Job(str(identifier.reference.path.resolve()), _digest(identifier), identifier.settings)
    try:
        client = distributed.Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConspecError(f"{scheduler}: no Dask scheduler answers there ({error})") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError as error:
            raise ConspecError(f"{scheduler}: the cluster has no workers") from error
        submit = partial(client.submit, _on_worker, job, work, pure=False)
        try:
            # A tuple or list among Dask's arguments would be searched for tasks, item by item.
            yield from ordered_results(submit, map(_Parcel, items), 8 * sum(client.nthreads().values()))
        except (
            distributed.KilledWorker,
            distributed.CancelledError,
            distributed.comm.CommClosedError,
        ) as error:
            raise ConspecError(f"{scheduler}: the cluster failed: {error}") from error


class _Parcel:
    def __init__(self, item: object) -> None:
        self.item = item


_loading = threading.Lock()
_latest: dict[_Job, Identifier] = {}


def _on_worker(job: _Job, work: Callable[[Identifier, object], Result], parcel: _Parcel) -> Result:
    with _loading:
        if job not in _latest:
            identifier = _load(job)
            _latest.clear()
            _latest[job] = identifier
        identifier = _latest[job]
    return work(identifier, parcel.item)


def _load(job: _Job) -> Identifier:
    """A worker's copy is at its own CONSPEC_DB, or else at the client's path."""
    path = Path(os.environ.get("CONSPEC_DB") or job.path)
    try:
        reference = Reference.open(path)
    except ReferenceFileError as error:
        raise ReferenceFileError(f"on a worker, {error}") from error
    identifier = Identifier(reference, Settings(membership=False))
    if _digest(identifier) != job.digest:
        reference.close()
        raise ReferenceFileError(
            f"on a worker, {path}: is not the same reference, or conspec is not the same version; "
            "copy the file to every worker, and name it there in CONSPEC_DB"
        )
    return identifier.with_settings(job.settings)


def _digest(identifier: Identifier) -> str:
    """Results carry row ids, so those must agree as well as the content."""
    digest = blake2b(f"{__version__} {identifier.fingerprint}".encode(), digest_size=16)
    for library in identifier.libraries:
        digest.update(library.index.taxa.ids.data)
        digest.update(library.index.haplotype_ids.data)
    return digest.hexdigest()
