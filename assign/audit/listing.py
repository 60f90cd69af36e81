"""Run the audit over each marker, and turn its findings on sequences into a list of records."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from assign.audit.judge import judge, judge_held
from assign.audit.neighbours import NO_ENTRY, Neighbourhood, doubtful_neighbourhoods
from assign.audit.records import counted_records, disputes
from assign.audit.survey import Batch, own_faults, survey_batch
from assign.audit.suspect import Finding, Suspect
from assign.audit.weighing import Weighing, weigh_all
from assign.cluster import map_work
from assign.identify import Identifier
from assign.library import Library
from assign.settings import Settings
from refdb.parallel import batches
from refdb.progress import Progress
from refdb.search.pool import encode_pool
from refdb.store.records import iter_records

_BATCH = 512
_SHARERS_LISTED = 3  # beyond this many records of a shared haplotype, one stands for all
_DISPUTED_SCORE = 0.6


def list_suspects(
    identifier: Identifier, progress: Progress, marker: str | None, scheduler: str | None
) -> list[Suspect]:
    marker = marker and identifier.reference.marker_name(marker, held=True)
    identifier = identifier.with_settings(Settings(membership=False))
    suspects: list[Suspect] = []
    for number, library in enumerate(identifier.libraries):
        if marker in (None, library.marker):
            doubt: dict[int, float] = {}
            findings = _find(identifier, number, doubt, progress, scheduler)
            suspects += _counted(identifier, library, findings)
            suspects += _held(identifier, library, doubt)
            suspects += _disputed(identifier, library.marker)
    suspects.sort(key=lambda suspect: (-suspect.score, suspect.marker, suspect.name, suspect.accession))
    listed: dict[int, Suspect] = {}
    for suspect in suspects:
        graver = listed.setdefault(suspect.record_id, suspect)
        if graver is not suspect:
            listed[suspect.record_id] = replace(graver, evidence=f"{graver.evidence} {suspect.evidence}")
    return list(listed.values())


def _find(
    identifier: Identifier, number: int, doubt: dict[int, float], progress: Progress, scheduler: str | None
) -> dict[int, list[Finding]]:
    """The findings on each entry of a library. Fills `doubt`, as `weigh_all` does."""
    library = identifier.libraries[number]
    entries = range(len(library.index.specimens))
    work = [Batch(number, entries[start : start + _BATCH]) for start in entries[::_BATCH]]
    findings: dict[int, list[Finding]] = {}
    doubtful: list[Neighbourhood] = []
    with closing(map_work(identifier, survey_batch, work, scheduler)) as surveys:
        for batch, survey in zip(work, surveys, strict=True):
            findings |= {batch.entries[place]: faults for place, faults in survey.faults.items()}
            doubtful += survey.neighbourhoods.values()
            progress(f"Auditing {library.marker} sequences", batch.entries.stop, len(entries))
    # A contaminant is no witness, and its likeness to other contaminants is no news.
    doubt |= {entry: 1.0 for entry, faults in findings.items() if faults[0].kind == "contaminant"}
    for case in weigh_all(library, [each for each in doubtful if each.entry not in doubt], doubt, progress):
        if finding := judge(case):
            findings.setdefault(case.entry, []).append(finding)
    return findings


def _counted(
    identifier: Identifier, library: Library, findings: dict[int, list[Finding]]
) -> Iterator[Suspect]:
    index, entries = library.index, list(findings)
    haplotype_ids = index.haplotype_ids[entries].tolist()
    by_key = counted_records(identifier.reference, library.marker, haplotype_ids)
    for entry, label, haplotype_id in zip(
        entries, index.entry_taxa[entries].tolist(), haplotype_ids, strict=True
    ):
        records = by_key.get((library.taxon_ids[label], haplotype_id), [])
        for finding in findings[entry]:
            chosen = records
            if finding.kind == "shared_haplotype" and len(records) > _SHARERS_LISTED:
                chosen = [] if any(record.decided for record in records) else records[:1]
            for record in chosen:
                if not record.decided:
                    yield _suspect(library, record.record_id, record.accession, label, finding)


def _held(identifier: Identifier, library: Library, doubt: dict[int, float]) -> Iterator[Suspect]:
    held = list(iter_records(identifier.reference, marker=library.marker, status="held", contaminant=False))
    numbers = {taxon_id: number for number, taxon_id in enumerate(library.taxon_ids)}
    for records in batches((record for record in held if record.taxon_id in numbers), _BATCH):
        pool = encode_pool([record.sequence for record in records])
        labels = np.array([numbers[record.taxon_id] for record in records], np.int32)
        faults = own_faults(identifier, library, pool, labels)
        neighbourhoods = doubtful_neighbourhoods(library, pool, labels, np.full(len(records), NO_ENTRY))
        for place, record in enumerate(records):
            findings = faults.get(place, [])
            verdict = judge_held(Weighing(library, neighbourhoods[place], doubt), record.note or "")
            if findings and findings[0].kind == "contaminant":
                verdict = verdict._replace(score=0.0)  # so that it is listed as the contaminant that it is
            for finding in (*findings, verdict):
                yield _suspect(library, record.id, record.accession, numbers[record.taxon_id], finding)


def _disputed(identifier: Identifier, marker: str) -> Iterator[Suspect]:
    reference = identifier.reference
    for dispute in disputes(reference, marker):
        ours, theirs = reference.taxon(dispute.taxon_id), reference.taxon(dispute.other_taxon_id)
        evidence = f"{dispute.other_accession} is the same specimen, but names it {theirs.name}."
        yield Suspect(
            dispute.record_id,
            dispute.accession,
            marker,
            ours.name,
            "disputed",
            _DISPUTED_SCORE,
            evidence,
            theirs.name,
            theirs.id,
        )


def _suspect(library: Library, record_id: int, accession: str, label: int, finding: Finding) -> Suspect:
    names, proposed = library.index.names, finding.proposed
    return Suspect(
        record_id,
        accession,
        library.marker,
        names[label],
        finding.kind,
        round(finding.score, 4),
        finding.evidence,
        None if proposed is None else names[proposed],
        None if proposed is None else library.taxon_ids[proposed],
    )
