"""`conspec export`: the reference in other classifiers' formats."""

import logging
from pathlib import Path

import click

from tui import options


@click.command("export", short_help="Write the reference for vsearch, QIIME 2, DADA2 or BLAST.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(("fasta", "sintax", "qiime2", "dada2", "blast"), case_sensitive=False),
    default="fasta",
    help="The program to write for.",
)
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    help="Write to this FASTA file, not to standard output. An ending such as .gz compresses it.",
)
@click.option("--marker", help="The marker, if the reference holds several.")
@click.option("--taxon", "taxa", multiple=True, metavar="NAME", help="Only this taxon. May be repeated.")
@click.option("--checklist", type=options.FILE, help="Only the taxa in this list.")
@click.option(
    "--grade", "grades", multiple=True, metavar="A-E", help="Only species of these grades, such as A,B."
)
@click.option(
    "--primers",
    metavar="PAIR",
    help="Only sequences that span this pair's amplicon, cut to it: Leray, BF3/BR2, g/h and so on.",
)
@click.option("--contaminants", is_flag=True, help="Add the contaminant panel.")
@options.db
def command(
    format_name: str,
    output: Path | None,
    marker: str | None,
    taxa: tuple[str, ...],
    checklist: Path | None,
    grades: tuple[str, ...],
    primers: str | None,
    contaminants: bool,
    db: Path,
) -> None:
    """Write one sequence for each specimen that counts, under its curated name.

    \b
    With -o ref.fasta, three formats write a second file:
      qiime2  ref.taxonomy.tsv   the lineages
      dada2   ref.species.fasta  for addSpecies; ref.fasta is for assignTaxonomy
      blast   ref.taxid_map.txt  for makeblastdb -parse_seqids -taxid_map

    \b
    Examples:
      conspec export --format sintax --taxon Lepidoptera --grade A,B -o moths.fasta
      conspec export --format dada2 --primers Leray -o leray.fasta.gz
    """
    from refdb.export import Selection, export
    from refdb.reference import Reference
    from tui.progress import progress_bar

    letters = sorted(set("".join(grades)) - {",", " "})
    selection = Selection(marker, taxa, checklist, letters, primers, contaminants)
    output = None if str(output) == "-" else output
    with Reference.open(db) as reference, progress_bar() as progress:
        report = export(reference, output, format_name, selection, progress if output else None)
    for line in report.summary():
        logging.getLogger("conspec").info(line)
