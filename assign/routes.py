"""The HTTP routes of identification and membership: answered at once, or as a job."""

from collections.abc import Callable
from functools import partial

import anyio
from fastapi import APIRouter, HTTPException, Response

from assign.server import limits, work
from assign.server.guard import busy
from assign.server.jobs import Job, Jobs
from assign.server.schemas import (
    Identifications,
    IdentifyRequest,
    JobStatus,
    MembershipRequest,
    MembershipTests,
)
from assign.server.served import Served
from refdb.errors import LimitError
from refdb.progress import silent
from refdb.routes import json_reply

_Request = IdentifyRequest | MembershipRequest


def _status(job: Job, status: int = 200) -> Response:
    described = {name: getattr(job, name) for name in JobStatus.model_fields}
    return json_reply(described, status, {"Location": f"/jobs/{job.id}"} if status == 202 else None)


def computing_routes(served: Served, jobs: Jobs) -> APIRouter:
    router = APIRouter(tags=["identification"])
    # More threads than cores, so that one specimen need not wait behind whole plates.
    workers = anyio.CapacityLimiter(2 * served.threads + 2)

    admitted = 0  # the limiter's own count lags, so a burst would all pass it

    async def in_turn(function: Callable[[], Response]) -> Response:
        nonlocal admitted
        if admitted >= workers.total_tokens + limits.WAITING_REQUESTS:
            raise busy(f"{limits.WAITING_REQUESTS} requests are waiting already")
        admitted += 1
        try:
            return await anyio.to_thread.run_sync(function, limiter=workers)
        finally:
            admitted -= 1

    def answer(request: _Request) -> Response:
        task = request.task()
        if len(task.queries) > limits.REQUEST_QUERIES or task.is_long:
            raise LimitError(
                f"over {limits.REQUEST_QUERIES} queries, the mcmc engine and the bootstrap need a job:"
                f" send the same body to /jobs/{task.kind}"
            )
        return Response(work.perform(served, task, 1, silent), media_type="application/json")

    def submit(request: _Request) -> Response:
        task = request.task()
        work.check(served, task)
        return _status(
            jobs.submit(partial(work.perform, served, task, served.threads), len(task.queries)), 202
        )

    def find(job_id: str) -> Job:
        if job := jobs.get(job_id):
            return job
        raise HTTPException(404, "no such job: it may have ended long ago, or before the server restarted")

    @router.post("/identify", response_model=Identifications)
    async def identify(request: IdentifyRequest) -> Response:
        """What `conspec identify --format json` gives."""
        return await in_turn(partial(answer, request))

    @router.post("/membership", response_model=MembershipTests)
    async def membership(request: MembershipRequest) -> Response:
        """What `conspec membership --format json` gives."""
        return await in_turn(partial(answer, request))

    @router.post("/jobs/identify", response_model=JobStatus, status_code=202)
    async def start_identify(request: IdentifyRequest) -> Response:
        """Queue an identification."""
        return await in_turn(partial(submit, request))

    @router.post("/jobs/membership", response_model=JobStatus, status_code=202)
    async def start_membership(request: MembershipRequest) -> Response:
        """Queue membership tests."""
        return await in_turn(partial(submit, request))

    @router.get("/jobs/{job_id}", response_model=JobStatus)
    async def poll(job_id: str) -> Response:
        """How far a job has come."""
        return _status(find(job_id))

    @router.get("/jobs/{job_id}/results", response_model=Identifications | MembershipTests)
    async def results(job_id: str) -> Response:
        """A job's results, once it is done; 409 until then."""
        job = find(job_id)
        if job.state != "done":
            raise HTTPException(409, f"the job has no results: it is {job.state}")
        return Response(job.results, media_type="application/json")

    @router.delete("/jobs/{job_id}", response_model=JobStatus)
    async def cancel(job_id: str) -> Response:
        """Cancel a job, unless it has ended."""
        jobs.cancel(job := find(job_id))
        return _status(job)

    return router
