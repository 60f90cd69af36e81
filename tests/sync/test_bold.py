import json

import pytest

from refdb.errors import InputError, UnknownTaxonError
from refdb.web import ServiceError
from tests.sync.helpers import changes, content, records, run_sync
from tests.sync.loopback import Reply, cut, hang_up, instead

NOTHING = '{"data": [], "recordsTotal": 0, "recordsFiltered": 0}'


def test_only_the_marker_is_taken(bold, stock, db):
    bold.documents["MOCK0001-20.COI-5P"] |= {"coord": [65.1, 25.8], "country/ocean": "Norvia"}
    for code in ("COI-3P", "COI-NUMT", "28S"):
        bold.add(*stock.another(), marker=code, processid="MOCK0001-20")
    bold.add(stock.another()[0], None)
    assert changes(run_sync(db, "bold", stock.genus)) == {"added": 19, "skipped": 1, "new_species": 3}
    first = records(db)["MOCK0001-20"]
    assert (first.sequence, first.latitude, first.country) == (stock.records[0].sequence, 65.1, "Norvia")
    assert changes(run_sync(db)) == {}
    assert {asked["extent"] for asked in bold.asked("query")} == {"full"}


def test_bare_sync_reports_each_kind_of_change(bold, stock, db):
    run_sync(db, "bold", stock.genus)
    bold.add(*stock.another(1))
    bold.documents["MOCK0001-20.COI-5P"]["nuc"] = stock.records[0].sequence[:500]
    bold.documents["MOCK0011-20.COI-5P"] |= stock.stranger()[0]  # no longer in the genus
    del bold.documents["MOCK0019-20.COI-5P"]
    report = run_sync(db)
    assert [(change.change, change.accession) for change in report.changes][:5] == [
        ("added", "MOCK0020-20"),
        ("changed", "MOCK0001-20"),
        ("renamed", "MOCK0011-20"),
        ("withdrawn", "MOCK0019-20"),
        ("depth_level", ""),
    ]
    assert changes(run_sync(db)) == {}


def test_a_specimen_in_both_services_counts_once_in_one_tree(bold, ncbi, stock, db):
    for number, document in enumerate(bold.documents.values(), 1):
        document["insdc_acs"] = f"ZZ{number:06d}"
    next(node for node in ncbi.taxa.values() if node.rank == "kingdom").name = "Metazoa"
    run_sync(db, "bold", stock.genus)
    assert changes(run_sync(db, "ncbi", stock.genus)) == {"added": 19}
    assert len(records(db, status="counted")) == len(records(db, status="duplicate")) == 19
    assert len({record.taxon_id for record in records(db).values()}) == 3


def test_unknown_and_ambiguous_names(bold, stock, db):
    with pytest.raises(UnknownTaxonError, match="BOLD: no taxon is named Nonesuch"):
        run_sync(db, "bold", "Nonesuch")
    with pytest.raises(InputError, match="cannot be the name of a taxon"):
        run_sync(db, "bold", f"{stock.genus};geo:Norvia")
    bold.add(*stock.stranger(order=stock.genus))
    with pytest.raises(
        UnknownTaxonError, match=rf'write "{stock.genus} \(genus\)" or "{stock.genus} \(order\)"'
    ):
        run_sync(db, "bold", stock.genus)
    assert changes(run_sync(db, "bold", f"{stock.genus} (genus)"))["added"] == 19


def emptied(reply):
    return Reply(json.dumps(json.loads(reply.body) | {"data": [], "successful_terms": [], "query_id": None}))


FAULTS = {
    "500": instead('{"detail": "timeout"}', 500),
    "429": instead("", 429),
    "empty": instead(),
    "fatal error": lambda reply: Reply(f"{reply.body}Fatal error: Maximum execution time exceeded"),
    "emptied": emptied,
    "cut": cut,
    "broken chunk": hang_up,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_passing_failures_are_retried_and_lasting_ones_change_nothing(bold, stock, db, fault):
    bold.page_cap = 5
    for endpoint in ("preprocessor", "query", "documents"):
        bold.fail(endpoint, FAULTS[fault], times=2)
        bold.fail(endpoint, FAULTS[fault], after=4)
    assert changes(run_sync(db, "bold", stock.genus))["added"] == 19
    before = content(db)
    bold.fail("documents", FAULTS[fault], after=2, times=1000)
    with pytest.raises(ServiceError, match="BOLD kept failing"):
        run_sync(db)
    assert content(db) == before


def test_records_that_shift_between_pages_are_read_again(bold, stock, db):
    def swap(reply):
        bold.add(*stock.another(), processid="AAAA0001-20")
        del bold.documents["MOCK0019-20.COI-5P"]
        return reply

    bold.fail("documents", swap, after=1)
    run_sync(db, "bold", stock.genus)
    assert sorted(records(db)) == sorted(document["processid"] for document in bold.documents.values())


def test_an_interrupted_download_goes_on_from_its_page(bold, stock, db):
    bold.fail("documents", instead("", 503), after=3, times=8)
    with pytest.raises(ServiceError, match="goes on from here"):
        run_sync(db, "bold", stock.genus)
    bold.requests.clear()
    assert changes(run_sync(db, "bold", stock.genus))["added"] == 19
    assert [asked["start"] for asked in bold.asked("documents") if asked["length"] != "1"] == ["14"]


def test_an_empty_or_shortened_listing_withdraws_nothing(bold, stock, db):
    run_sync(db, "bold", stock.genus)
    before = content(db)
    bold.fail(
        "documents", lambda reply: Reply(json.dumps(json.loads(reply.body) | {"recordsTotal": 7})), times=2
    )
    assert changes(run_sync(db)) == {}
    bold.fail("documents", instead(NOTHING), times=1000)
    report = run_sync(db)
    assert changes(report) == {}
    assert "did not confirm" in report.notes[0]
    assert content(db) == before


def test_a_refusal_is_not_retried(bold, stock, db):
    bold.fail("preprocessor", instead('{"detail": "string_too_long"}', 422))
    with pytest.raises(ServiceError, match="BOLD answered HTTP 422"):
        run_sync(db, "bold", stock.genus)
    assert len(bold.requests) == 1
