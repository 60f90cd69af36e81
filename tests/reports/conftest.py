from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest

from assign.identify import Identifier
from refdb.formats.queries import read_queries
from refdb.reference import Reference
from tui.reports import write_report


class PageParser(HTMLParser):
    """Builds an element tree, closing table cells as browsers do. Any other misnesting fails."""

    def __init__(self):
        super().__init__()
        self.builder, self.open = TreeBuilder(), []

    def handle_starttag(self, tag, attrs):
        if tag in ("td", "th"):
            self.close_cell()
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        self.open.append(tag)
        if tag in ("meta", "link", "input"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        if tag == "tr":
            self.close_cell()
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        if self.open:
            self.builder.data(data)

    def close_cell(self):
        if self.open[-1] in ("td", "th"):
            self.builder.end(self.open.pop())


@pytest.fixture(scope="session")
def parse():
    def parse(path):
        parser = PageParser()
        parser.feed(path.read_text(encoding="utf-8"))
        return parser.builder.close()

    return parse


@pytest.fixture(scope="module")
def identifier(demo_db):
    with Reference.open(demo_db) as reference:
        yield Identifier(reference, threads=2)


@pytest.fixture(scope="module")
def queries(demo_fasta):
    return {query.id: query for query in read_queries([demo_fasta])}


@pytest.fixture(scope="module")
def results(identifier, queries):
    return {result.query: result for result in identifier.identify(queries.values())}


@pytest.fixture(scope="module")
def report(identifier, parse, tmp_path_factory):
    """Write a report, and return its element tree."""
    path = tmp_path_factory.mktemp("reports") / "report.html"

    def report(results, notes=None, by=identifier, **options):
        write_report(path, by, list(results), notes, **options)
        return parse(path)

    return report
