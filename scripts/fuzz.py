"""Fuzz the file readers with atheris, one entry point after another.

    pip install -e '.[fuzz]'
    python scripts/fuzz.py --seconds 600 [references queries sheets taxonomy]

A reader may return anything well formed or raise a ConspecError. Any other outcome is a finding: its input
and traceback are saved in the work folder, the run goes on, and the exit status is 1.
"""

import argparse
import gzip
import logging
import os
import re
import subprocess
import sys
import tempfile
import traceback
import zipfile
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

BASES = re.compile("[ACGTMRWSYKVHDBN]*")


def references(path):
    from refdb.formats import read_records
    from refdb.ranks import RANKS
    from refdb.records import SourceRecord

    for record in read_records(path):
        if isinstance(record, SourceRecord):
            assert record.accession and record.sequence and BASES.fullmatch(record.sequence)
            assert all(rank in RANKS and name for rank, name in record.lineage.items())
            assert abs(record.latitude or 0) <= 90 and abs(record.longitude or 0) <= 180
            texts = (record.accession, record.raw_name, record.voucher, record.country, record.locality)
            "".join(
                filter(None, (*texts, record.marker, *record.lineage.values()))
            ).encode()  # as SQLite must


def queries(path):
    from refdb.errors import ConspecError
    from refdb.formats.queries import parse_queries, read_queries

    found = []
    with suppress(ConspecError):
        found += read_queries([path])
    with suppress(ConspecError):
        found += parse_queries(path.read_text("utf-8", "replace"))
    for query in found:
        assert query.id and BASES.fullmatch(query.sequence) and bool(query.sequence) != bool(query.problem)


def sheets(path):
    from refdb.checklist import read_names
    from refdb.errors import ConspecError
    from refdb.formats.sheets import read_claims, read_specimens

    for read in (read_claims, read_specimens, read_names):
        with suppress(ConspecError):
            assert all(read(path))


def taxonomy(path):
    from refdb.formats.taxonomy import _load, relabel, resolve
    from refdb.records import SourceRecord

    names = _load.__wrapped__(path, None)  # past the cache, which may not see so quick a change
    for taxid in (None, 92, 88, 77, -17):
        record = SourceRecord("X1", "ACGT", {"genus": "Aus", "species": "Aus bus"}, ncbi_taxid=taxid)
        assert relabel(record, names) if isinstance(names, dict) else resolve(record, names)


TARGETS = {target.__name__: target for target in (references, queries, sheets, taxonomy)}


def seeds(target):
    from tests.formats import samples as s

    texts = {
        "references": [*s.REFERENCES.values(), s.NAMED_TITLES],
        "queries": [s.NAMED_TITLES, s.FASTQ, s.GENBANK, s.REFERENCES["lab_sheet"], s.BASES],
        "sheets": [s.CLAIMS, s.SPECIMENS, "Aus bus (Smith, 1900)\nAus cus\n", "genus\tspecies\nAus\tbus\n"],
        "taxonomy": [s.QIIME_TAXONOMY, s.COINR_TAXONOMY, s.REFERENCES["lab_sheet"]],
    }[target]
    files = s.taxdump() if target == "taxonomy" else {"first.txt": texts[0]}
    yield from (text.encode() for text in texts)
    yield from (gzip.compress(texts[0].encode()), texts[0].encode("utf-16"), s.tarred(files, "w"))
    yield s.zipped(files, zipfile.ZIP_STORED)
    yield s.workbook([["id", "species", "sequence", "country"], [1, "Aus bus", s.BASES, "Peru"]])
    if target == "queries":
        yield s.trace(s.BASES)


def fuzz(target, work, seconds):
    """Never returns: libFuzzer ends the process."""
    import atheris

    with atheris.instrument_imports(include=["refdb"]):
        import refdb.checklist
        import refdb.formats.pairing
        import refdb.formats.queries
        import refdb.formats.references
        import refdb.formats.traces  # noqa: F401
        from refdb.errors import ConspecError

    corpus, path = work / target, work / f"{target}.input"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        (corpus / f"seed{number}").write_bytes(seed)
    logging.disable()

    def run(data):
        path.write_bytes(data)
        try:
            TARGETS[target](path)
        except ConspecError:
            pass
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            name = f"finding-{target}-{Path(frame.filename).stem}-{frame.lineno}"
            (work / name).write_bytes(data)
            (work / f"{name}.txt").write_text(traceback.format_exc(), errors="replace")

    options = [f"-max_total_time={seconds}", "-max_len=12000", "-timeout=120", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *options, f"-artifact_prefix={work}/finding-{target}-"], run)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help="default: all")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--work", type=Path, help="folder for the corpus, logs and findings")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"unknown target {unknown.pop()}")
    work = arguments.work or Path(tempfile.mkdtemp(prefix="conspec-fuzz-"))
    work.mkdir(parents=True, exist_ok=True)
    if arguments.child:
        fuzz(arguments.targets[0], work, arguments.seconds)
    failed = False
    for target in arguments.targets:
        log, before = work / f"{target}.log", os.times()
        command = [
            sys.executable,
            __file__,
            target,
            "--child",
            "--work",
            work,
            f"--seconds={arguments.seconds}",
        ]
        with log.open("w") as stream:
            status = subprocess.run(command, stdout=stream, stderr=stream, check=False).returncode
        after = os.times()
        processor = sum(after[2:4]) - sum(before[2:4])
        runs = re.findall(r"number_of_executed_units: (\d+)", log.read_text(errors="replace")) or ["no"]
        findings = [path for path in work.glob(f"finding-{target}-*") if path.suffix != ".txt"]
        failed |= bool(status or findings)
        print(
            f"{target}: {after.elapsed - before.elapsed:.0f} s ({processor:.0f} s of processor time),"
            f" {runs[-1]} executions, {len(findings)} findings, exit status {status}; see {log}",
            flush=True,
        )
    sys.exit(failed)


if __name__ == "__main__":
    main()
