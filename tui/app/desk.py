"""The open run: identifying its specimens, reviewing them, and saving each step."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from assign.membership.result import Membership
from assign.results import Identification
from assign.settings import Settings
from refdb.errors import InputError, LimitError
from refdb.history.store import Entry, History, Review, Run, now
from refdb.records import Query
from tui.app.jobs import Job, Jobs
from tui.app.specimen import Engine, Specimen
from tui.app.workspace import REFERENCE_LANE, Workspace
from tui.wording import counted

SAVE_LANE = "save"
MOST_SPECIMENS = 100_000
_SECONDS_BETWEEN_UPDATES = 0.2


class Desk:
    """Its methods belong to the app's thread, but for those that take a job."""

    def __init__(
        self,
        workspace: Workspace,
        history: History,
        jobs: Jobs,
        changed: Callable[[], None],
        say: Callable[[str], None],
    ) -> None:
        self.workspace, self.history = workspace, history
        self.run: Run | None = None
        self.specimens: list[Specimen] = []
        self.chosen: Specimen | None = None
        self._jobs, self._changed, self._say = jobs, changed, say
        self._filling: Job | None = None

    @property
    def filling(self) -> bool:
        return self._filling in self._jobs.active

    @property
    def outdated(self) -> bool:
        """Whether the run's answers came from another reference than the open one."""
        return self.run is not None and self.run.fingerprint != self.workspace.fingerprint

    def is_open(self, run: Run) -> bool:
        return self.run is not None and self.run.id == run.id

    def load(self, run: Run, job: Job) -> list[Specimen]:
        specimens: list[Specimen] = []
        for page in self.history.pages(run.id):
            job.progress("reading saved answers", len(specimens), run.specimens)
            specimens += [Specimen.restored(*saved) for saved in page]
        return specimens

    def open_files(self, paths: Sequence[Path]) -> None:
        def read() -> Iterable[Query]:
            from refdb.formats.queries import read_queries

            return read_queries(paths)

        more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        self.open_queries(f"{paths[0].resolve().name}{more}", read)

    def open_queries(self, title: str, read: Callable[[], Iterable[Query]]) -> None:
        def work(job: Job) -> None:
            self.workspace.require()
            entries: list[Entry] = []
            for position, query in enumerate(read()):
                job.progress("reading", position)
                if position == MOST_SPECIMENS:
                    advice = "use `conspec identify` for so many"
                    raise LimitError(f"{title}: holds more than {MOST_SPECIMENS:,} specimens; {advice}")
                entries.append(Entry(position, query))
            if not entries:
                raise InputError(f"{title}: holds no sequences")
            self._start(job, title, entries, None)

        self._fill(REFERENCE_LANE, f"Identifying {title}", work)

    def rerun(self, run: Run) -> None:
        """Identify a run's specimens against the present reference, as a new run that knows the old one."""

        def work(job: Job) -> None:
            self.workspace.require()
            entries = [entry for page in self.history.pages(run.id) for entry, _ in page]
            # An acceptance comes back with the answer, if that is the same.
            carried = [
                replace(e, review=None, reviewed=None) if e.review == "accepted" else e for e in entries
            ]
            self._start(job, run.title, carried, run.id)

        self._fill(REFERENCE_LANE, f"Rerunning {run.title}", work)

    def go_on(self) -> None:
        """Identify the specimens that an interrupted run did not reach."""
        if self.outdated:
            raise InputError("The reference has changed since this run began. Press R to rerun all of it.")
        if run := self.run:
            specimens = self.specimens
            self._fill(
                REFERENCE_LANE, f"Identifying {run.title}", lambda job: self._answer(job, run, specimens)
            )

    def reopen(self, run: Run) -> None:
        def work(job: Job) -> None:
            specimens: list[Specimen] = []
            for page in self.history.pages(run.id):
                job.progress("", len(specimens), run.specimens)
                first = not specimens
                specimens += [Specimen.restored(*saved) for saved in page]
                if first:
                    job.post(self._show, job, run, specimens)
            job.post(self._ended, run, "")

        # This lane puts the reading after every save that is still due.
        self._fill(SAVE_LANE, "", work)

    def clear(self) -> None:
        self.stop_filling()
        self.run, self.specimens, self.chosen = None, [], None
        self._changed()

    def review(self, specimens: Sequence[Specimen], review: Review | None) -> None:
        for specimen in specimens:
            specimen.entry.review, specimen.entry.reviewed = review, now() if review else None
        self.save_reviews(specimens)

    def save_reviews(self, specimens: Sequence[Specimen], run: Run | None = None) -> None:
        if run := run or self.run:
            entries = [specimen.entry for specimen in specimens]
            self._jobs.start(SAVE_LANE, lambda _: self.history.save_reviews(run.id, entries))
            self._changed()

    def keep_test(self, run: Run, specimen: Specimen, test: Membership) -> None:
        specimen.asked = [*(each for each in specimen.asked if each.species != test.species), test]
        self._save_answers(run, [specimen])

    def identify_again(self, specimen: Specimen, engine: Engine, excluded: tuple[str, ...]) -> None:
        if not (run := self.run):
            return
        if self.outdated:
            raise InputError("The reference has changed since this run. Press R to rerun all of it first.")

        def work(job: Job) -> Identification:
            settings = Settings(engine=engine, exclude=excluded, tree_posterior=engine == "mcmc")
            identifier = self.workspace.identifier(job.progress, settings)
            return identifier.identify_batch([specimen.entry.query], progress=job.progress)[0]

        def done(result: Identification) -> None:
            before = specimen.answer
            specimen.set_result(result)
            specimen.engine, specimen.excluded = engine, excluded
            same = specimen.answer == before
            if not same and specimen.entry.review == "accepted":
                specimen.entry.review = specimen.entry.reviewed = None
            self._save_answers(run, [specimen])
            self._ended(run, f"{specimen.name} is {'still' if same else 'now'} {specimen.answer}.")

        title = f"{'Full sampler on' if engine == 'mcmc' else 'Rerunning'} {specimen.name}"
        self._jobs.start("again", work, done, title=title)

    def _fill(self, lane: str, title: str, work: Callable[[Job], None]) -> None:
        self.stop_filling()
        self._filling = self._jobs.start(lane, work, title=title)

    def stop_filling(self) -> None:
        if self._filling:
            self._filling.cancelled = True

    def _start(self, job: Job, title: str, entries: list[Entry], rerun_of: int | None) -> None:
        workspace = self.workspace
        workspace.look()
        run = self.history.start_run(
            title,
            entries,
            reference=str(workspace.path),
            fingerprint=workspace.fingerprint,
            simulated=workspace.simulated,
            rerun_of=rerun_of,
        )
        specimens = [Specimen(entry) for entry in entries]
        job.post(self._show, job, run, specimens)
        self._answer(job, run, specimens)

    def _answer(self, job: Job, run: Run, specimens: list[Specimen]) -> None:
        identifier = self.workspace.identifier(job.progress)
        original = self.history.run(run.rerun_of) if run.rerun_of else None
        earlier = self.load(original, job) if original else []
        waiting = [specimen for specimen in specimens if specimen.result is None]
        done = len(specimens) - len(waiting)
        arrived: list[tuple[Specimen, Identification]] = []
        last_update = 0.0
        job.progress("", done, len(specimens))
        try:
            with closing(identifier.identify(specimen.entry.query for specimen in waiting)) as results:
                for pair in zip(waiting, results, strict=True):
                    arrived.append(pair)
                    job.progress("", done := done + 1, len(specimens))
                    if time.monotonic() - last_update > _SECONDS_BETWEEN_UPDATES:
                        job.post(self._arrived, run, arrived, earlier)
                        arrived, last_update = [], time.monotonic()
        finally:
            job.post(self._arrived, run, arrived, earlier)
        job.post(self._ended, run, None)

    def _show(self, job: Job, run: Run, specimens: list[Specimen]) -> None:
        if job is self._filling:
            self.run, self.specimens, self.chosen = run, specimens, specimens[0]
            self._changed()

    def _arrived(
        self, run: Run, arrived: list[tuple[Specimen, Identification]], earlier: list[Specimen]
    ) -> None:
        for specimen, result in arrived:
            specimen.set_result(result)
            entry = specimen.entry
            if earlier and (old := earlier[entry.position]).result:
                if old.answer != specimen.answer:
                    specimen.before = old.answer
                elif entry.review is None:
                    entry.review, entry.reviewed = old.entry.review, old.entry.reviewed
        self._save_answers(run, [specimen for specimen, _ in arrived])

    def _save_answers(self, run: Run, specimens: list[Specimen]) -> None:
        answers = ((specimen.entry, specimen.saved()) for specimen in specimens)
        self._jobs.start(SAVE_LANE, lambda _: self.history.save_answers(run.id, answers))
        self._changed()

    def _ended(self, run: Run, message: str | None) -> None:
        if run is not self.run:
            return
        specimens = self.specimens
        if message is None and run.rerun_of:
            changed = sum(specimen.before is not None for specimen in specimens)
            message = f"{counted(changed, 'answer')} changed" + (
                ", marked Δ. Press f to show only those." if changed else "."
            )
        elif message is None and len(specimens) > 1:
            message = "Done. Press A to accept the clear answers, then d for the doubtful ones."
        if message:
            self._say(message)
        self._changed()
        self._jobs.start("group", lambda _: _group(specimens), lambda _: self._changed(), replace=True)


def _group(specimens: list[Specimen]) -> None:
    from assign.grouping import group_unidentified

    answered = [(specimen, specimen.result) for specimen in specimens if specimen.result]
    groups = group_unidentified([result for _, result in answered], threads=1)  # a core stays free for keys
    sizes = Counter(filter(None, groups))
    for (specimen, _), group in zip(answered, groups, strict=True):
        specimen.group, specimen.group_size = group, sizes[group or ""]
