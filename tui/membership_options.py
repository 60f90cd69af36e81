"""Options of the membership test, named as the fields of `Settings`."""

import click

from tui.options import PROBABILITY, combined

test_options = combined(
    click.option(
        "--model",
        type=click.Choice(("hky", "jc"), case_sensitive=False),
        default="hky",
        help="Mutation model of the membership test.",
    ),
    click.option(
        "--prior",
        type=click.Choice(("flat", "learned"), case_sensitive=False),
        default="flat",
        help="Prior on a species' diversity. `learned` borrows from related species: it adds power with few "
        "specimens and can test against one, but its error rate holds only on average over species.",
    ),
    click.option(
        "--bootstrap",
        type=click.IntRange(0, 100_000),
        default=0,
        metavar="N",
        help="Take each p-value from N fresh simulations. 0 uses the built-in table.",
    ),
    click.option(
        "--alpha",
        type=PROBABILITY,
        default=0.05,
        help="Reject membership when the p-value is below this.",
    ),
)
