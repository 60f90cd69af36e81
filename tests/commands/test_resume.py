import pytest

from assign.identify import Identifier


@pytest.fixture
def interrupt(monkeypatch):
    """Make `identify` stop, as at Ctrl-C, after some rows. Returns the ids that each run answered."""
    monkeypatch.setattr("tui.resume._SECONDS_BETWEEN_CHECKPOINTS", 0)
    identify = Identifier.identify

    def after(rows):
        answered = []

        def stopping(self, queries, scheduler=None):
            for result in identify(self, queries, scheduler):
                if len(answered) == rows:
                    raise KeyboardInterrupt
                answered.append(result.query)
                yield result

        monkeypatch.setattr(Identifier, "identify", stopping)
        return answered

    return after


@pytest.mark.parametrize("format_name", ["tsv", "csv", "json", "qiime2"])
def test_a_resumed_run_writes_what_a_whole_one_does(
    conspec, demo_db, demo_fasta, tmp_path, interrupt, format_name
):
    command = ("identify", demo_fasta, "--db", demo_db, "--format", format_name, "--no-membership")
    whole, output = conspec(*command).stdout, tmp_path / "out"
    total = demo_fasta.read_text().count(">")
    for rows in (5, 4):
        interrupt(rows)
        conspec(*command, "-o", output, "--resume", status=1)
        with output.open("a") as stream:
            stream.write("half a ro")
    answered = interrupt(None)
    conspec(*command, "-o", output, "--resume")
    assert len(answered) == total - 9
    assert output.read_text() == whole
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_another_job_is_not_appended(conspec, demo_db, demo_fasta, tmp_path, interrupt):
    output, other = tmp_path / "out.tsv", tmp_path / "other.fasta"
    options = ("--db", demo_db, "--no-membership", "-o", output, "--resume")
    other.write_text(demo_fasta.read_text().replace(">", ">x", 1))
    interrupt(5)
    conspec("identify", demo_fasta, *options, status=1)
    begun = output.read_text()
    assert "other queries" in conspec("identify", other, *options, status=1).stderr
    assert "settings" in conspec("identify", demo_fasta, *options, "--seed", 2, status=1).stderr
    assert output.read_text() == begun


def test_resume_needs_a_file_that_grows_row_by_row(conspec, demo_db, demo_fasta, tmp_path):
    for output in ([], ["-o", tmp_path / "out.xlsx"]):
        assert (
            "--resume needs"
            in conspec("identify", demo_fasta, "--db", demo_db, "--resume", *output, status=2).stderr
        )
