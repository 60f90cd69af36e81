"""Fixtures on the demo's simulated data. Copy `demo_db` before changing it."""

import pytest


@pytest.fixture(scope="session")
def demo_files(tmp_path_factory):
    from assign.prepare import prepare
    from refdb.reference import Reference
    from refdb.simulate.demo import build_demo

    path, specimens = build_demo(tmp_path_factory.mktemp("demo"))
    with Reference.open(path, writable=True) as reference:
        prepare(reference)
    return path, specimens


@pytest.fixture(scope="session")
def demo_db(demo_files):
    return demo_files[0]


@pytest.fixture(scope="session")
def demo_fasta(demo_files):
    return demo_files[1]
