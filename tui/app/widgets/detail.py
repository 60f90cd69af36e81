"""The chosen specimen: its verdict, and below it one kind of evidence at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from assign.results import Call, Evidence, Identification
from assign.settings import Settings
from tui.app.desk import Desk
from tui.app.jobs import Job, Jobs
from tui.app.lines import BLANK, DIM, FAINT, WARN, Line, heading, length, tab_bar, wrap
from tui.app.specimen import Specimen
from tui.app.views import evidence
from tui.app.views.specimen import card
from tui.app.widgets.line_view import Page

if TYPE_CHECKING:
    from assign.scan import Scan

VIEWS = {"tree": "Tree", "nearest": "Nearest", "alignment": "Alignment", "scan": "Scan"}


@dataclass
class _Found:
    """What has been worked out so far for one answer."""

    result: Identification | None
    fingerprint: str = ""
    evidence: Evidence | None = None
    posterior: Sequence[Call] = ()
    scan: "Scan | None" = None
    scan_asked: bool = False
    evidence_problem: str = ""
    scan_problem: str = ""


class Detail(Page):
    def __init__(self, desk: Desk, jobs: Jobs) -> None:
        super().__init__(id="detail")
        self.view = "tree"
        self._desk, self._jobs = desk, jobs
        self._specimen: Specimen | None = None
        self._found = _Found(None)

    @property
    def evidence(self) -> Evidence | None:
        return self._found.evidence

    def show_specimen(self, specimen: Specimen | None) -> None:
        same, self._specimen = specimen is self._specimen, specimen
        result, fingerprint = specimen.result if specimen else None, self._desk.workspace.fingerprint
        if self._found.result is not result or self._found.fingerprint != fingerprint:
            self._found = _Found(result, fingerprint)
            self._jobs.cancel("scan")
            self._fetch_evidence()
        self._fetch_scan()
        self.show(self._draw, keep_place=same)

    def show_view(self, view: str) -> None:
        self.view = view
        self._fetch_scan()
        self.redraw()

    def _fetch_evidence(self) -> None:
        found, specimen, workspace = self._found, self._specimen, self._desk.workspace
        if not (specimen and (result := found.result) and result.verdict != "unusable"):
            return
        settings = Settings(membership=False, exclude=specimen.excluded, tree_posterior=True)
        # A tree from another reference must not stand beside this answer's probabilities.
        stored = result.tree_posterior or ([] if self._desk.outdated else None)

        def work(job: Job) -> None:
            identifier, query = workspace.identifier(job.progress, settings), specimen.entry.query
            posterior = stored if stored is not None else identifier.identify_batch([query])[0].tree_posterior
            found.evidence, found.posterior = identifier.evidence(query), posterior or ()

        def failed(problem: str) -> None:
            found.evidence_problem = problem
            self.redraw()

        self._jobs.start("evidence", work, lambda _: self.redraw(), replace=True, failed=failed)

    def _fetch_scan(self) -> None:
        found, specimen, workspace = self._found, self._specimen, self._desk.workspace
        if (
            self.view != "scan"
            or found.scan_asked
            or not (specimen and found.result and found.result.lineage)
        ):
            return
        found.scan_asked = True
        settings = Settings(membership=False, exclude=specimen.excluded)

        def work(job: Job) -> None:
            from assign.scan import scan

            identifier = workspace.identifier(job.progress, settings)
            found.scan = scan(identifier, specimen.entry.query, progress=job.progress)

        def failed(problem: str) -> None:
            found.scan_problem = problem
            self.redraw()

        self._jobs.start("scan", work, lambda _: self.redraw(), replace=True, failed=failed)

    def _draw(self, width: int) -> list[Line]:
        if not (specimen := self._specimen):
            return []
        lines = card(specimen, width)
        if (result := specimen.result) is None or result.verdict == "unusable":
            return lines
        hint = "esc back · [ ] specimen" if self.screen.has_class("-zoomed") else "enter enlarges"
        tabs = [*tab_bar(VIEWS, self.view, "screen.view"), (f"  ←→ · {hint} ", DIM)]
        lines += [BLANK, [*tabs, ("─" * (width - length(tabs)), FAINT)]]
        if self._desk.outdated:
            lines += wrap(
                "The evidence is from today's reference, the answer from an older one.", width, WARN
            )
        return lines + self._view(specimen, result, width, room=self.size.height - len(lines))

    def _view(self, specimen: Specimen, result: Identification, width: int, room: int) -> list[Line]:
        found = self._found
        if self.view == "scan":
            from tui.app.views.scan import scan_lines

            waiting = "Scanning…" if result.lineage else "No taxon to scan for."
            return (
                scan_lines(found.scan, width) if found.scan else _pending(found.scan_problem, waiting, width)
            )
        lines = evidence.tree(result, found.evidence, found.posterior, width) if self.view == "tree" else []
        if found.evidence is None:
            return lines + _pending(found.evidence_problem, "" if lines else "Loading…", width)
        if self.view == "nearest":
            return evidence.nearest(found.evidence, width)
        if self.view == "alignment":
            return evidence.alignment(found.evidence, specimen.name, width)
        if (spare := room - len(lines) - 3) >= 3:
            lines += [
                BLANK,
                heading("Nearest references", width),
                *evidence.nearest(found.evidence, width, spare),
            ]
        return lines


def _pending(problem: str, waiting: str, width: int) -> list[Line]:
    return wrap(problem, width, WARN, ("! ", WARN)) if problem else wrap(waiting, width, DIM)
