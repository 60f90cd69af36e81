"""Shared by the tests of sync and of packs."""

import multiprocessing
import os
import time

import pytest

from refdb.reference import Reference
from refdb.store.check import check
from refdb.store.records import iter_records
from refdb.sync.recipes import taxon_recipe
from refdb.sync.run import sync


def run_sync(db, source=None, taxon=None, marker="COI", *, taxonomy=None, panel=False, **options):
    recipes = [taxon_recipe(source, taxon, marker, taxonomy)] if source else None
    with Reference.open(db, create=True) as reference:
        return sync(reference, recipes, panel=panel, **options)


def changes(report):
    return {kind: count for kind, count in report.counts().items() if count}


def records(db, **filters):
    with Reference.open(db) as reference:
        return {record.accession: record for record in iter_records(reference, **filters)}


def content(db):
    """All that a user can see of a reference, after checking that the file is sound."""
    with Reference.open(db) as reference:
        check(reference)
        rows = [record.row() | {"id": 0, "taxon_id": 0} for record in iter_records(reference)]
        return reference.fingerprint(), sorted(map(repr, rows))


def run_and_kill(work, seconds=None):
    """Run `work` in a child process, and kill it after `seconds`. Returns how long it lived."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    start = time.monotonic()
    child.join(120 if seconds is None else seconds)
    child.kill()
    child.join()
    assert seconds is not None or child.exitcode == 0
    return time.monotonic() - start
