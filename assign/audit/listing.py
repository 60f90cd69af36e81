"""Run the audit over each marker, and turn its findings on sequences into a list of records."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from assign.audit.judge import Judge
from assign.audit.neighbours import NO_ENTRY, Neighbourhood, doubtful_neighbourhoods
from assign.audit.records import counted_records, disputes
from assign.audit.survey import Batch, own_faults, survey_batch
from assign.audit.suspect import Finding, Suspect
from assign.cluster import map_work
from assign.identify import Identifier
from assign.library import Library
from refdb.parallel import batches
from refdb.progress import Progress
from refdb.search.pool import encode_pool
from refdb.store.records import iter_records

_BATCH = 512
_SHARERS_LISTED = 3  # beyond this many records of a shared haplotype, one stands for all
_HELD_SCORE, _HELD_AND_NAMED_SCORE, _DISPUTED_SCORE = 0.9, 0.9995, 0.6


def list_suspects(
    identifier: Identifier, progress: Progress, marker: str | None, scheduler: str | None
) -> list[Suspect]:
    marker = marker and identifier.reference.marker_name(marker, held=True)
    identifier = identifier.with_settings(
        replace(identifier.settings, exclude=(), include=(), membership=False)
    )
    suspects: list[Suspect] = []
    for number, library in enumerate(identifier.libraries):
        if marker in (None, library.marker):
            judge = Judge(library)
            findings = _find(identifier, number, judge, progress, scheduler)
            suspects += _counted(identifier, library, findings)
            suspects += _held(identifier, library, judge)
            suspects += _disputed(identifier, library.marker)
    suspects.sort(key=lambda suspect: (-suspect.score, suspect.marker, suspect.name, suspect.accession))
    listed: dict[int, Suspect] = {}
    for suspect in suspects:
        graver = listed.setdefault(suspect.record_id, suspect)
        if graver is not suspect:
            listed[suspect.record_id] = replace(graver, evidence=f"{graver.evidence} {suspect.evidence}")
    return list(listed.values())


def _find(
    identifier: Identifier, number: int, judge: Judge, progress: Progress, scheduler: str | None
) -> dict[int, list[Finding]]:
    """The findings on each entry of a library."""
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
    contaminants = {entry for entry, faults in findings.items() if faults[0].kind == "contaminant"}
    judge.doubt = dict.fromkeys(contaminants, 1.0)
    doubtful = [each for each in doubtful if each.entry not in contaminants]
    for entry, finding in judge.findings(doubtful, progress).items():
        findings.setdefault(entry, []).append(finding)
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


def _held(identifier: Identifier, library: Library, judge: Judge) -> Iterator[Suspect]:
    held = list(iter_records(identifier.reference, marker=library.marker, status="held", contaminant=False))
    numbers = {taxon_id: number for number, taxon_id in enumerate(library.taxon_ids)}
    for records in batches((record for record in held if record.taxon_id in numbers), _BATCH):
        pool = encode_pool([record.sequence for record in records])
        labels = np.array([numbers[record.taxon_id] for record in records], np.int32)
        faults = own_faults(identifier, library, pool, labels)
        neighbourhoods = doubtful_neighbourhoods(library, pool, labels, np.full(len(records), NO_ENTRY))
        for place, record in enumerate(records):
            findings = faults.get(place, [])
            contaminant = any(finding.kind == "contaminant" for finding in findings)
            likeness, proposed = ("", None) if contaminant else judge.nearest_name(neighbourhoods[place])
            score = 0.0 if contaminant else _HELD_SCORE if proposed is None else _HELD_AND_NAMED_SCORE
            evidence = f"Held back, and not counted: it {record.note}. {likeness}".rstrip()
            for finding in (*findings, Finding("held", score, evidence, proposed)):
                yield _suspect(library, record.id, record.accession, numbers[record.taxon_id], finding)


def _disputed(identifier: Identifier, marker: str) -> Iterator[Suspect]:
    reference = identifier.reference
    for dispute in disputes(reference, marker):
        ours, theirs = reference.taxon(dispute.taxon_id), reference.taxon(dispute.other_taxon_id)
        evidence = f"The same specimen is {theirs.name} in the record {dispute.other_accession}, which is not counted."
        yield Suspect(
            *(dispute.record_id, dispute.accession, marker, ours.name),
            *("disputed", _DISPUTED_SCORE, evidence, theirs.name, theirs.id),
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
