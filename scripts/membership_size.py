"""Type I error of the membership test on msprime's coalescent, which shares no code with the null table."""

import argparse
import sys

import msprime
import numpy as np

from assign.membership.conspecifics import Conspecifics
from assign.membership.judgement import judge
from assign.settings import Settings

LIMIT = 0.065
FREQUENCIES = (0.3, 0.2, 0.15, 0.35)


def samples(count, theta, sites, replicates, rng):
    """Lists of `count` sequences from one population, under HKY with other parameters than the table's."""
    model = msprime.HKY(kappa=8, equilibrium_frequencies=FREQUENCIES)
    # msprime counts silent events too, so scale its rate to real changes.
    changing = 1 - np.array(FREQUENCIES) @ model.transition_matrix.diagonal()
    trees = msprime.sim_ancestry(
        count, ploidy=1, sequence_length=sites, num_replicates=replicates, random_seed=rng.integers(1, 2**31)
    )
    for tree in trees:
        rate = theta / 2 / sites / changing
        mutated = msprime.sim_mutations(tree, rate, model=model, random_seed=rng.integers(1, 2**31))
        background = "".join(rng.choice(list("ACGT"), sites, p=FREQUENCIES))
        yield list(mutated.alignments(reference_sequence=background))


def type_one_error(depth, theta, arguments):
    rng = np.random.default_rng([arguments.seed, depth, round(100 * theta)])
    settings = Settings(model=arguments.model)
    outcomes = []
    for query, *references in samples(depth + 1, theta, arguments.sites, arguments.replicates, rng):
        if arguments.fragments:
            references[::2] = [sequence[: arguments.sites // 3] for sequence in references[::2]]
        conspecifics = Conspecifics((sequence, None) for sequence in references)
        outcomes.append(judge("", query, "", conspecifics, settings).outcome)
    return outcomes.count("rejected") / len(outcomes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depths", type=int, nargs="+", default=[2, 3, 10, 25])
    parser.add_argument("--thetas", type=float, nargs="+", default=[0.65, 3, 12, 30])
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--sites", type=int, default=658)
    parser.add_argument("--fragments", action="store_true", help="cut every other reference to a third")
    parser.add_argument("--model", choices=["hky", "jc"], default="hky")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("depth", *(f"θ={theta:g}" for theta in arguments.thetas), sep="\t")
    worst = 0.0
    for depth in arguments.depths:
        errors = [type_one_error(depth, theta, arguments) for theta in arguments.thetas]
        print(depth, *(f"{error:.3f}" for error in errors), sep="\t", flush=True)
        worst = max(worst, *errors)
    sys.exit(f"A cell is above {LIMIT}." if worst > LIMIT else 0)
