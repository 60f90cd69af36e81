import logging
from datetime import date
from itertools import pairwise

import pytest

from refdb.depth import depth_of
from refdb.errors import UnknownTaxonError
from refdb.markers import TRNL
from refdb.reference import Reference
from refdb.simulate.simulation import World
from refdb.sync import eutils
from refdb.sync.eutils import INTERVAL, INTERVAL_WITH_KEY
from refdb.web import ServiceError
from tests.sync.helpers import changes, content, records, run_sync
from tests.sync.loopback import Reply, cut, hang_up, instead
from tests.sync.mock_ncbi import RATE_EXCEEDED, UNKNOWN_ID

KEY = "0123456789abcdef0123456789abcdef0123"
NO_HITS = "<eSearchResult><Count>0</Count><IdList/></eSearchResult>"


def details(report, kind):
    return {
        change.accession or change.species: change.detail
        for change in report.changes
        if change.change == kind
    }


def test_first_sync_brings_records_lineages_and_places(ncbi, stock, db):
    place = {"geo_loc_name": "Norvia: Upper Fell", "lat_lon": "12.5 N 3.25 W", "specimen_voucher": "M:1"}
    ncbi.entries["ZZ000001"].qualifiers = place
    ncbi.add(*stock.stranger())
    report = run_sync(db, "ncbi", stock.genus.lower())
    assert changes(report) == {"added": 19, "new_species": 3}
    first = records(db)["ZZ000001.1"]
    assert (first.sequence, first.taxon) == (stock.records[0].sequence, stock.names[0])
    assert (first.locality, first.latitude, first.longitude, first.voucher) == (
        "Upper Fell",
        12.5,
        -3.25,
        "M:1",
    )
    with Reference.open(db) as reference:
        assert reference.taxon(first.taxon_id).lineage == stock.records[0].lineage
    assert sorted(path.name for path in db.parent.iterdir()) == [db.name]


def test_trnl(ncbi, db):
    world = World(TRNL, 1)
    plants = list(world.specimens(world.next_species(), 4))
    for record in plants:
        ncbi.add(record.lineage, record.sequence, gene="trnL")
    assert changes(run_sync(db, "ncbi", plants[0].lineage["family"], "trnl"))["added"] == 4


def test_a_second_sync_downloads_and_changes_nothing(ncbi, stock, db):
    run_sync(db, "ncbi", stock.genus)
    before = content(db)
    ncbi.requests.clear()
    assert changes(run_sync(db)) == {}
    assert ncbi.fetched() == []
    assert content(db) == before
    assert changes(run_sync(db, full=True)) == {}
    assert len(ncbi.fetched()) == 19


def test_bare_sync_reports_each_kind_of_change(ncbi, stock, db, tmp_path):
    run_sync(db, "ncbi", stock.genus)
    entries = ncbi.entries
    added = ncbi.add(*stock.another(1))
    entries["ZZ000001"].version, entries["ZZ000001"].sequence = 2, stock.another()[1][:600]
    entries["ZZ000002"].qualifiers, entries["ZZ000002"].modified = {"country": "Estmark"}, date.today()
    entries["ZZ000003"].status = "suppressed"
    entries["ZZ000004"].title, entries["ZZ000004"].modified = "UNVERIFIED: ", date.today()
    entries["ZZ000019"].status = "withdrawn"
    entries["ZZ000011"].taxon, entries["ZZ000011"].modified = entries["ZZ000011"].taxon.parent, date.today()
    report = run_sync(db)
    assert list(details(report, "added")) == [added.id]
    assert details(report, "changed") == {"ZZ000001.2": "version, sequence", "ZZ000002.1": "country"}
    assert details(report, "renamed") == {"ZZ000011.1": f"was {stock.names[1]}"}
    assert details(report, "withdrawn") == {
        "ZZ000003.1": "suppressed at NCBI",
        "ZZ000004.1": "GenBank marks the record as unverified",
        "ZZ000019.1": "no longer at NCBI",
    }
    assert details(report, "depth_level") == {
        stock.names[0]: "adequate (10) to low_power (8)",
        stock.names[2]: "low_power (3) to too_few (2)",
    }
    run_sync(tmp_path / "clean.db", "ncbi", stock.genus)
    assert content(db)[0] == content(tmp_path / "clean.db")[0]

    entries["ZZ000003"].status = "live"
    assert details(run_sync(db), "added") == {"ZZ000003.1": "back after a withdrawal"}


def test_a_record_identified_anew_outside_the_taxon_is_renamed(ncbi, stock, db):
    run_sync(db, "ncbi", stock.genus)
    ncbi.entries["ZZ000019"].taxon = other = ncbi.taxon(stock.stranger()[0])
    assert changes(run_sync(db))["renamed"] == 1
    assert records(db)["ZZ000019.1"].taxon == other.name


@pytest.mark.parametrize("dump", [False, True])
def test_renamed_merged_and_deleted_taxa_are_followed(ncbi, stock, db, tmp_path, dump):
    def taxonomy():
        return ncbi.write_taxdump(tmp_path / "taxdump") if dump else None

    run_sync(db, "ncbi", stock.genus, taxonomy=taxonomy())
    first, second, third = (ncbi.entries[key].taxon for key in ("ZZ000001", "ZZ000011", "ZZ000019"))
    first.name, first.synonyms = f"{stock.genus} novus", [first.name]
    second.merged, second.synonyms, second.code = [third.taxid], [third.name], 4
    del ncbi.taxa[third.taxid]  # its records still carry the old taxid
    taxonomy()
    assert changes(run_sync(db))["renamed"] == 13
    with Reference.open(db) as reference:
        assert reference.find_taxon(stock.names[0]).name == first.name
        pooled = reference.find_taxon(stock.names[2])
        assert (pooled.name, depth_of(reference, pooled.id, "COI").specimens) == (second.name, 9)
        assert reference.db["taxa"].get(pooled.id)["genetic_code"] == 4
    assert bool(ncbi.asked("efetch taxonomy")) != dump


def test_a_record_with_a_deleted_taxid_is_listed(ncbi, stock, db):
    del ncbi.taxa[ncbi.entries["ZZ000019"].taxon.taxid]
    report = run_sync(db, "ncbi", stock.genus)
    assert changes(report)["added"] == 16
    assert ["deleted" in reason for reason in details(report, "skipped").values()] == [True] * 3


def test_homonyms_ask_which_and_a_subgenus_is_none(ncbi, stock, db):
    lineage = {rank: name for rank, name in stock.records[0].lineage.items() if rank != "species"}
    ncbi.taxon(lineage | {"subgenus": stock.genus})
    ncbi.taxon({"kingdom": "Fungi", "genus": stock.genus})
    with pytest.raises(UnknownTaxonError, match=r"names 2 taxa: write txid\d+ \(.*Fungi"):
        run_sync(db, "ncbi", stock.genus)
    assert not db.exists()
    assert changes(run_sync(db, "ncbi", f"{stock.genus} ({lineage['family']})"))["added"] == 19
    assert run_sync(db, "ncbi", f"txid{ncbi.taxon(lineage).taxid}").plans[0].listed == 19


@pytest.mark.parametrize("name", ["Nonesuch", "txid99"])
def test_an_unknown_name_is_refused(ncbi, db, name):
    with pytest.raises(UnknownTaxonError, match=f"no taxon is named {name}"):
        run_sync(db, "ncbi", name)


def drop_last_bases(reply):
    head, _, tail = reply.body.rpartition("      601 ")
    return Reply(head + tail.partition("\n")[2])


PASSING_FAULTS = {
    "429": instead(RATE_EXCEEDED, 429, Retry_After="0"),
    "rate limit as 200": instead(RATE_EXCEEDED),
    "backend as JSON": instead('{"esearchresult":{"ERROR":"Search Backend failed: timeout"}}'),
    "backend as XML": instead("<eSearchResult><ERROR>Search Backend failed</ERROR></eSearchResult>"),
    "400": instead("<eFetchResult><ERROR>External viewer error: Empty Response</ERROR></eFetchResult>", 400),
    "out of range": instead("<eSearchResult><ERROR>OUT OF RANGE</ERROR></eSearchResult>", 400),
    "unknown id": instead(UNKNOWN_ID),
    "500": instead("", 500),
    "502": instead("<html>Bad Gateway</html>", 502),
    "503": instead("", 503),
    "504": instead("", 504),
    "empty": instead(),
    "cut": cut,
    "broken chunk": hang_up,
}
ENDPOINTS = ("esearch taxonomy", "efetch taxonomy", "esearch nuccore", "efetch nuccore", "esummary nuccore")


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_passing_failures_are_retried(ncbi, stock, db, fault):
    for endpoint in ENDPOINTS:
        ncbi.fail(endpoint, PASSING_FAULTS[fault], times=2)
        ncbi.fail(endpoint, PASSING_FAULTS[fault], after=3)
    run_sync(db, "ncbi", stock.genus)
    assert [each.sequence for each in records(db).values()] == [each.sequence for each in stock.records]


@pytest.mark.parametrize("endpoint", ENDPOINTS[1:])
@pytest.mark.parametrize("fault", ["empty", "cut", "backend as XML", "503"])
def test_lasting_failures_leave_the_reference_whole(ncbi, stock, db, endpoint, fault):
    run_sync(db, "ncbi", stock.genus)
    before = content(db)
    ncbi.add(*stock.another())
    ncbi.entries["ZZ000001"].status = "suppressed"
    ncbi.fail(endpoint, PASSING_FAULTS[fault], times=1000)
    with pytest.raises(ServiceError, match=r"NCBI kept failing \(8 tries\).*The reference is unchanged"):
        run_sync(db)
    assert content(db) == before


def test_short_pages_and_a_record_short_of_bases_are_made_up(ncbi, stock, db):
    ncbi.page_cap = 3
    ncbi.fail("efetch nuccore", drop_last_bases)
    ncbi.fail("efetch nuccore", lambda reply: Reply(reply.body[: reply.body.rindex("LOCUS")]), after=2)
    run_sync(db, "ncbi", stock.genus)
    assert [each.sequence for each in records(db).values()] == [each.sequence for each in stock.records]


def test_a_search_that_shifts_between_pages_is_read_again(ncbi, stock, db):
    ncbi.fail("esearch nuccore", lambda reply: ncbi.add(*stock.another()) and reply)
    assert changes(run_sync(db, "ncbi", stock.genus))["added"] == 20


def test_a_record_that_never_comes_fails_the_sync_and_the_rerun_resumes(ncbi, stock, db):
    ncbi.never_served = {"ZZ000019.1"}
    with pytest.raises(ServiceError, match=r"lists ZZ000019.1 but does not send.*goes on from here"):
        run_sync(db, "ncbi", stock.genus)
    ncbi.requests.clear()
    report = run_sync(db, "ncbi", stock.genus, skip_missing=True)
    assert set(ncbi.fetched()) == {"ZZ000019.1"}
    assert (changes(report)["added"], list(details(report, "skipped"))) == (18, ["ZZ000019.1"])
    ncbi.never_served.clear()
    assert changes(run_sync(db))["added"] == 1


def test_a_record_withdrawn_during_the_download_is_listed(ncbi, stock, db):
    ncbi.fail(
        "efetch nuccore", lambda reply: setattr(ncbi.entries["ZZ000019"], "status", "withdrawn") or reply
    )
    assert details(run_sync(db, "ncbi", stock.genus), "skipped") == {"ZZ000019.1": "no longer at NCBI"}


def test_an_empty_search_withdraws_nothing(ncbi, stock, db):
    run_sync(db, "ncbi", stock.genus)
    before = content(db)
    ncbi.fail("esearch nuccore", instead(NO_HITS), times=1000)
    assert changes(run_sync(db)) == {}
    ncbi.entries.clear()  # now summaries deny every id too
    report = run_sync(db)
    assert changes(report) == {}
    assert "did not confirm" in report.notes[0]
    assert content(db) == before


def test_a_record_sent_without_its_sequence_is_not_withdrawn(ncbi, stock, db):
    run_sync(db, "ncbi", stock.genus)
    ncbi.entries["ZZ000001"].modified = date.today()
    ncbi.fail("efetch nuccore", lambda reply: Reply(reply.body.partition("ORIGIN")[0] + "//\n"))
    assert changes(run_sync(db)) == {"skipped": 1}


def test_an_empty_taxonomy_deletes_no_taxon(ncbi, stock, db):
    run_sync(db, "ncbi", stock.genus)
    ncbi.fail("efetch taxonomy", instead("<TaxaSet/>"), times=1000)
    with pytest.raises(ServiceError, match="taxonomy came back empty"):
        run_sync(db)


@pytest.mark.parametrize(("key", "rate"), [("", 3), (KEY, 10)])
def test_requests_keep_to_the_rate_limit(ncbi, monkeypatch, key, rate):
    monkeypatch.setattr(eutils, "INTERVAL", INTERVAL)
    monkeypatch.setattr(eutils, "INTERVAL_WITH_KEY", INTERVAL_WITH_KEY)
    monkeypatch.setenv("NCBI_API_KEY", key)
    ncbi.rate = rate
    with eutils.connect(lambda: None) as service:
        for _ in range(4):
            eutils.Eutils(service).taxa([2759])
    assert len(ncbi.requests) == 4  # none was refused
    assert min(later.time - earlier.time for earlier, later in pairwise(ncbi.requests)) > 1 / rate


def test_waits_double_and_honour_retry_after(ncbi, monkeypatch):
    waits = []
    monkeypatch.setattr("refdb.web.FIRST_WAIT", 1.0)
    monkeypatch.setattr("refdb.web.Service._sleep", lambda _, seconds: waits.append(int(seconds)))
    ncbi.fail("efetch taxonomy", instead("", 500), times=3)
    ncbi.fail("efetch taxonomy", instead("", 429, Retry_After="30"), after=3)
    with eutils.connect(lambda: None) as service:
        eutils.Eutils(service).taxa([2759])
    assert [wait for wait in waits if wait > 0] == [1, 2, 4, 30]


def test_the_key_reaches_ncbi_and_nothing_else(ncbi, stock, db, monkeypatch, caplog):
    monkeypatch.setenv("NCBI_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    echo = RATE_EXCEEDED.replace("127.0.0.1", "x" * 125 + KEY)  # where an excerpt would cut it
    ncbi.fail("efetch nuccore", instead(echo, 429), after=1, times=8)
    with pytest.raises(ServiceError) as failure:
        run_sync(db, "ncbi", stock.genus)
    files = [path.read_bytes() for path in db.parent.iterdir()]
    report = run_sync(db, "ncbi", stock.genus)
    assert all(request.parameters["api_key"] == KEY and KEY not in request.url for request in ncbi.requests)
    assert "Trying again" in caplog.text
    assert KEY[:8] not in f"{caplog.text} {failure.value} {report}"
    assert not any(KEY.encode() in file for file in [*files, db.read_bytes()])

    ncbi.fail("efetch taxonomy", instead(f'{{"error":"API key invalid","api-key":"{KEY}"}}', 400))
    with pytest.raises(ServiceError, match="refuses the key in NCBI_API_KEY"):
        run_sync(db)


def test_real_replies_are_read(ncbi, shared):
    from refdb.sync.ncbi_taxonomy import RemoteTaxonomy

    def reply(endpoint, name):
        ncbi.fail(endpoint, instead((shared / "formats" / name).read_text()))

    with eutils.connect(lambda: None) as service:
        client = eutils.Eutils(service)
        taxonomy = RemoteTaxonomy(client, lambda *_: None)
        reply("efetch taxonomy", "eutils/taxize_efetch_taxonomy_merged.xml")
        taxonomy.load([668400])
        coral = taxonomy.by_taxid(668400)
        assert (coral.taxid, coral.genetic_code, coral.lineage["family"]) == (668482, 4, "Sinulariidae")
        assert taxonomy.by_name("sinularia compressa") == [coral]
        reply("esearch taxonomy", "eutils/taxize_esearch_taxonomy_a.xml")
        assert client.search("taxonomy", "xxxx") == []
        reply("esummary nuccore", "eutils/biopython_esummary4.xml")
        assert client.summaries(["AY207443", "AY205604"])["AY207443"] == eutils.Summary("AY207443.1", "live")
        reply("esummary nuccore", "eutils/taxize_esummary_error_b.xml")
        assert client.summaries(["gwa2_scaffold_1731_16S_1", "asdfadfs"]) == {}
        for name in ("mitogenomes_arthropods.gb", "plastome_NC_000932.gb", "coi_DQ631996.gb"):
            reply("efetch nuccore", f"genbank/{name}")
            assert len(client.records(["X"])) == (shared / "formats/genbank" / name).read_text().count("\n//")
