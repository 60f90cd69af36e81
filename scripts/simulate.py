"""Write a simulated reference and queries, for benchmarks.

    python scripts/simulate.py work/million --species 100000 --specimens 1000000 --deepest 20000

The folder gets ref.fasta (SINTAX), queries.fasta, and truth.tsv with each query's true species.
"""

import argparse
from pathlib import Path

from refdb.simulate import Simulation, write_sintax


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--marker", default="COI", choices=("COI", "trnL"))
    parser.add_argument("--species", type=int, default=1000)
    parser.add_argument("--specimens", type=int, default=10_000)
    parser.add_argument("--deepest", type=int, default=0, help="specimens of the best-sampled species")
    parser.add_argument("--queries", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    options = vars(parser.parse_args())
    folder = options.pop("folder")
    folder.mkdir(parents=True, exist_ok=True)
    with (
        (folder / "ref.fasta").open("w") as reference,
        (folder / "queries.fasta").open("w") as queries,
        (folder / "truth.tsv").open("w") as truth,
    ):
        truth.write("query\tspecies\tin_reference\n")
        for record, role in Simulation(**options).all_specimens():
            if role == "reference":
                write_sintax([record], reference)
            else:
                queries.write(f">{record.accession}\n{record.sequence}\n")
                truth.write(f"{record.accession}\t{record.raw_name}\t{int(role == 'known')}\n")


if __name__ == "__main__":
    main()
