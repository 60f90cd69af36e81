"""How near `place` comes to `mcmc` on the homologue sets of real queries, and its CPU time for a query."""

import argparse
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
from splits import conspec, marker_of, split

from assign.homologues import choose_homologues
from assign.library import Library, place_engine
from assign.trees.mcmc import sample
from refdb.formats.queries import read_queries
from refdb.ranks import SPECIES
from refdb.reference import Reference
from refdb.search.pool import encode_pool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["coi_arthropods", "coi_butterflies", "trnl_p6"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=int, default=50, help="to sample trees for")
    options = parser.parse_args()
    print("The largest difference in any species' tree posterior, for each query:")
    print(f"{'set':18}queries  median   mean  within 0.15  CPU for place")
    for name in options.sets:
        with tempfile.TemporaryDirectory() as scratch:
            folder = split(name, Path(scratch), "--seed", options.seed)
            conspec("import", folder / "ref.fasta", "--marker", marker_of(name), "--db", folder / "ref.db")
            sequences = [query.sequence for query in read_queries([folder / "queries.fasta"])]
            Random(options.seed).shuffle(sequences)
            with Reference.open(folder / "ref.db") as reference:
                library = Library.load(reference, marker_of(name))
        sets = choose_homologues(library.index, library.scope, library.search(encode_pool(sequences[:1000])))
        placed = place_engine(sets)
        start = time.thread_time()
        place_engine(sets)
        each = (time.thread_time() - start) / np.count_nonzero(sets.tree_sizes)
        differences = []
        for query in np.flatnonzero(sets.tree_sizes)[: options.queries]:
            size, length = sets.tree_sizes[query], sets.lengths[query]
            arrays = sets.alignments[query, : size + 1, :length], sets.chosen_lineages[query, :size]
            sampled = sample(*arrays, options.seed, target_error=0.02, max_sweeps=500).posterior
            differences.append(abs(sampled - placed[query, :size])[:, SPECIES].max())
        found = np.array(differences)
        figures = f"{np.median(found):8.3f}{found.mean():7.3f}{(found <= 0.15).mean():13.0%}"
        print(f"{name:18}{len(found):7}{figures}{each * 1e6:12.0f} µs", flush=True)


if __name__ == "__main__":
    main()
