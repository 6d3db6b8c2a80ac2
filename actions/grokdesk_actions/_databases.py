"""The options of query_internal_db."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from grokdesk import Audience, Offer

POSTGRES_SCHEMES = ("postgresql://", "postgres://")
SQLITE_SCHEME = "sqlite:///"


class Source(Audience):
    database: str = Field(
        default="",
        description="A path relative to the manifest, `sqlite:///path`, or a `postgresql://` URL.",
    )
    notes: str = Field(
        default="", description="Definitions and units, which Grok reads with the schema."
    )
    tables: list[str] | None = Field(
        default=None,
        min_length=1,
        description="The only tables and views that may be read. Absent means all.",
    )

    @field_validator("database")
    @classmethod
    def _has_a_known_scheme(cls, location: str) -> str:
        if "://" in location and not location.startswith((*POSTGRES_SCHEMES, SQLITE_SCHEME)):
            raise ValueError("give a path, or a URL that begins postgresql:// or sqlite:///")
        return location


class NamedSource(Source):
    database: str = Field(min_length=1, description="Its path or URL.")


class Databases(Source):
    databases: dict[str, NamedSource] = Field(
        default_factory=dict, description="Several databases, by name, in place of the keys above."
    )
    seconds: float = Field(
        default=15,
        gt=0,
        le=3600,
        description="A query's time limit. Keep it under the action's `timeout_seconds`.",
    )
    max_rows: int = Field(
        default=50_000, ge=1, description="The rows at which a result is cut short, and says so."
    )
    max_bytes: int = Field(
        default=10_000_000,
        ge=1,
        description="The size at which a result is cut short, and says so.",
    )
    file_seconds: float = Field(
        default=45, gt=0, le=3600, description="`seconds`, for a result asked for as a file."
    )
    max_file_rows: int = Field(
        default=250_000, ge=1, le=1_048_575, description="`max_rows`, for such a file."
    )
    max_file_bytes: int = Field(
        default=50_000_000, ge=1, le=500_000_000, description="`max_bytes`, for such a file."
    )

    @model_validator(mode="after")
    def _names_one_or_several(self) -> Self:
        if bool(self.database) == bool(self.databases):
            raise ValueError("give either database or databases")
        if self.databases and (stray := self.model_fields_set & Source.model_fields.keys()):
            raise ValueError(f"move {', '.join(sorted(stray))} into an entry of databases")
        return self


def allowed_sources(offer: Offer) -> dict[str, Source]:
    """The databases that this person may use here, by name."""
    options: Databases = offer.options
    sources: dict[str, Source] = {**options.databases} or {"main": options}
    return {name: source for name, source in sources.items() if offer.admits(source)}
