"""The options of query_internal_db."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from grokdesk import Audience, Offer

POSTGRES_SCHEMES = ("postgresql://", "postgres://")
SQLITE_SCHEME = "sqlite:///"


class Source(Audience):
    database: str = ""
    notes: str = ""
    tables: list[str] | None = Field(default=None, min_length=1)

    @field_validator("database")
    @classmethod
    def _has_a_known_scheme(cls, location: str) -> str:
        if "://" in location and not location.startswith((*POSTGRES_SCHEMES, SQLITE_SCHEME)):
            raise ValueError("give a path, or a URL that begins postgresql:// or sqlite:///")
        return location


class NamedSource(Source):
    database: str = Field(min_length=1)


class Databases(Source):
    databases: dict[str, NamedSource] = Field(default_factory=dict)
    seconds: float = Field(default=15, gt=0, le=3600)
    max_rows: int = Field(default=50_000, ge=1)
    max_bytes: int = Field(default=10_000_000, ge=1)

    @model_validator(mode="after")
    def _names_one_or_several(self) -> Self:
        if bool(self.database) == bool(self.databases):
            raise ValueError("give either database or databases")
        if self.databases and (stray := self.model_fields_set & Source.model_fields.keys()):
            raise ValueError(f"move {', '.join(sorted(stray))} into an entry of databases")
        return self


def open_to(offer: Offer) -> dict[str, Source]:
    """The databases that this person may use here, by name."""
    options: Databases = offer.options
    sources: dict[str, Source] = {**options.databases} or {"main": options}
    return {name: source for name, source in sources.items() if offer.admits(source)}
