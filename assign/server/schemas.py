"""The bodies that the computing routes take and give."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from assign import results
from assign.membership import result as membership
from assign.server import limits
from assign.server.jobs import State
from assign.server.work import Task
from assign.settings import Settings
from refdb.errors import InputError, LimitError
from refdb.formats.queries import make_query
from refdb.limits import QUERY_LENGTH
from refdb.records import Query
from refdb.routes import NAME_LENGTH

_DEFAULTS = Settings()
_Name = Annotated[str, Field(max_length=NAME_LENGTH)]
_Names = Annotated[list[_Name], Field(max_length=100)]
_Probability = Annotated[float, Field(ge=0, le=1)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt setting must not pass for the default


class Specimen(_Body):
    id: _Name = "query"
    sequence: str = Field(description=f"DNA, at most {QUERY_LENGTH} bases, on either strand")

    def query(self) -> Query:
        if len(self.sequence) > QUERY_LENGTH and sum(map(str.isalpha, self.sequence)) > QUERY_LENGTH:
            raise LimitError(f'the query "{self.id}" is over the limit of {QUERY_LENGTH:,} bases')
        return make_query(self.id, self.sequence)


class Claim(Specimen):
    species: _Name | None = Field(default=None, description="Overrides the request's `species`")


class MembershipSettings(_Body):
    """As the options of `conspec membership`."""

    model: Literal["hky", "jc"] = _DEFAULTS.model
    prior: Literal["flat", "learned"] = _DEFAULTS.prior
    bootstrap: int = Field(default=_DEFAULTS.bootstrap, ge=0, le=limits.BOOTSTRAP)
    alpha: float = Field(default=_DEFAULTS.alpha, gt=0, lt=1)
    seed: int = Field(default=_DEFAULTS.seed, ge=0, le=2**32 - 1)


class IdentifySettings(MembershipSettings):
    """As the options of `conspec identify`."""

    engine: Literal["place", "mcmc"] = _DEFAULTS.engine
    membership: bool = _DEFAULTS.membership
    min_probability: _Probability = _DEFAULTS.min_probability
    novel_share: _Probability = _DEFAULTS.novel_share
    exclude: _Names = []
    include: _Names = []


class IdentifyRequest(_Body):
    queries: list[Specimen] = Field(min_length=1, max_length=limits.JOB_QUERIES)
    settings: IdentifySettings = IdentifySettings()

    def task(self) -> Task:
        chosen = self.settings
        settings = Settings(tree_posterior=True, **chosen.model_dump())
        settings = replace(settings, exclude=tuple(chosen.exclude), include=tuple(chosen.include))
        return Task("identify", settings, [specimen.query() for specimen in self.queries])


class MembershipRequest(_Body):
    queries: list[Claim] = Field(min_length=1, max_length=limits.JOB_QUERIES)
    species: _Name | None = None
    settings: MembershipSettings = MembershipSettings()

    def task(self) -> Task:
        claims = [claim.species for claim in self.queries]
        if not (self.species or all(claims)):
            unnamed = next(claim for claim in self.queries if not claim.species)
            raise InputError(f'the query "{unnamed.id}" needs a `species`, its own or the request\'s')
        queries = [claim.query() for claim in self.queries]
        return Task("membership", Settings(**self.settings.model_dump()), queries, self.species, claims)


class JobStatus(BaseModel):
    id: str
    state: State
    done: int
    total: int
    error: str | None


def _reply_model(name: str, columns: tuple[str, ...]) -> type[BaseModel]:
    """Describes a reply for OpenAPI. Its rows hold the command's columns, and more that need no name here."""
    numbers = ("probability", "identity", "statistic", "p_value", *(c for c in columns if c.endswith("_p")))
    kinds: dict[str, Any] = {
        **dict.fromkeys(numbers, float | None),
        **{
            "query": str,
            "verdict": results.Verdict,
            "depth": int | None,
            "membership": membership.Outcome | None,
        },
        **dict.fromkeys(("tied_with", "warnings"), list[str]),
    }
    fields: dict[str, Any] = {column: kinds.get(column, str | None) for column in columns}
    row: Any = create_model(name, __config__=ConfigDict(extra="allow"), **fields)
    about: dict[str, Any] = {
        "version": str,
        "seed": int,
        "settings": dict[str, Any],
        "reference": dict[str, str],
    }
    return create_model(f"{name}s", **about, results=list[row])


Identifications = _reply_model("Identification", results.COLUMNS)
MembershipTests = _reply_model("MembershipTest", membership.COLUMNS)
