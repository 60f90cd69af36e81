"""The choices that change a result. JSON output records them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Settings:
    engine: Literal["place", "mcmc"] = "place"
    membership: bool = True
    min_probability: float = 0.8
    novel_share: float = 1 / 3
    exclude: tuple[str, ...] = ()  # records or taxa to leave out
    include: tuple[str, ...] = ()  # records or taxa to put in every homologue set
    tree_posterior: bool = False  # list every taxon's tree posterior
    model: Literal["hky", "jc"] = "hky"
    prior: Literal["flat", "learned"] = "flat"
    bootstrap: int = 0
    alpha: float = 0.05
    seed: int = 1
