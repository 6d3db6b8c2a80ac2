"""The manifest's rules: which tools and actions are on, where, and for whom."""

from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from grokdesk.records import Approval, Json, ServerTool

Name = Annotated[str, Field(min_length=1)]
Label = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Section(BaseModel):
    """A part of the manifest. The docstring under each field is its reference text."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    # For a feature's keys: the key that they follow in the manual. By default they come last.
    listed_after: ClassVar[str] = ""

    @classmethod
    def of(cls, section: "Section") -> Self:
        """The same section, typed so that a feature can read the keys that `cls` adds to it."""
        if not isinstance(section, cls):
            raise TypeError(
                f"This {type(section).__name__} lacks the keys of {cls.__name__}. Define that "
                "class in the feature's settings.py, and make manifests with manifest_model()."
            )
        return section


class Rule(Section):
    """Whether something may be used, where, and by whom."""

    enabled: bool
    """Whether it is offered to the model and allowed to run."""
    channels: list[Name] | None = None
    """Only in these channels, by id or name. Absent means everywhere; empty means nowhere."""
    users: list[Name] | None = None
    """Only for these people, by id, name or user group. Absent means everyone; empty, nobody."""


class ActionRule(Rule):
    """The rule for one action."""

    approval: Approval | None = None
    """Who must approve each call. Absent means its requester, or nobody if it is read-only."""
    options: Json = Field(default_factory=dict)
    """The action's own settings, which it reads as `ctx.options`. The model never sees them."""
    timeout_seconds: float = Field(default=60, gt=0)
    """How long one call may take."""


class ToolRule(Rule):
    """The rule for a tool that xAI runs."""

    @property
    def is_private(self) -> bool:
        """Whether what it returns is internal data."""
        return False

    def options(self) -> dict[str, Any]:
        """Keyword arguments for the tool's function in xai_sdk.tools."""
        return self.model_dump(
            exclude={*Rule.model_fields, "approval", "private"}, exclude_defaults=True
        )


class SearchRule(ToolRule):
    """The rule for a tool that searches in public."""

    approval: Approval = "none"
    """Who must approve each query on a card. With `none`, the model searches by itself."""


class WebSearch(SearchRule):
    """The rule for searching the web."""

    allowed_domains: list[Name] | None = Field(default=None, min_length=1, max_length=5)
    """Search only these domains. Not together with `excluded_domains`."""
    excluded_domains: list[Name] | None = Field(default=None, max_length=5)
    """Never search these domains."""
    enable_image_understanding: bool = False
    """Let the model look at the images on pages."""
    enable_image_search: bool = False
    """Let the model search for images."""
    user_location_country: str | None = None
    """Favour results for this country, as a two-letter code."""
    user_location_region: str | None = None
    """Favour results for this region."""
    user_location_city: str | None = None
    """Favour results for this city."""
    user_location_timezone: str | None = None
    """Favour results for this time zone, such as Europe/Paris."""

    @model_validator(mode="after")
    def _allows_or_excludes(self) -> Self:
        if self.allowed_domains and self.excluded_domains:
            raise ValueError("give allowed_domains or excluded_domains, not both")
        return self


class XSearch(SearchRule):
    """The rule for searching X."""

    allowed_x_handles: list[Name] | None = Field(default=None, min_length=1, max_length=20)
    """Search only these accounts' posts. Not together with `excluded_x_handles`."""
    excluded_x_handles: list[Name] | None = Field(default=None, max_length=20)
    """Never search these accounts' posts."""
    from_date: date | None = None
    """Only posts from the start of this day (YYYY-MM-DD, UTC)."""
    to_date: date | None = None
    """Only posts up to the end of this day (YYYY-MM-DD, UTC)."""
    enable_image_understanding: bool = False
    """Let the model look at the images in posts."""
    enable_video_understanding: bool = False
    """Let the model watch the videos in posts."""

    @model_validator(mode="after")
    def _can_match_a_post(self) -> Self:
        if self.allowed_x_handles and self.excluded_x_handles:
            raise ValueError("give allowed_x_handles or excluded_x_handles, not both")
        if self.from_date and self.to_date and self.from_date > self.to_date:
            raise ValueError("from_date is after to_date")
        return self

    def options(self) -> dict[str, Any]:
        options = super().options()
        if self.from_date:
            options["from_date"] = datetime.combine(self.from_date, time.min, UTC)
        if self.to_date:
            options["to_date"] = datetime.combine(self.to_date, time.max, UTC)
        return options


class CollectionsSearch(ToolRule):
    """The rule for searching your document collections at xAI."""

    collection_ids: list[Name] = Field(default_factory=list, max_length=10)
    """The collections to search. Required when the tool is enabled."""
    limit: int | None = Field(default=None, ge=1)
    """The most passages that one search returns."""
    instructions: str | None = None
    """Guidance on how to search and rank."""
    retrieval_mode: Literal["hybrid", "semantic", "keyword"] | None = None
    """How passages are matched."""

    @property
    def is_private(self) -> bool:
        return True

    @model_validator(mode="after")
    def _has_something_to_search(self) -> Self:
        if self.enabled and not self.collection_ids:
            raise ValueError("collection_ids must name at least one collection when it is enabled")
        return self


class RemoteMcp(ToolRule):
    """The rule for an MCP server that xAI calls."""

    server_url: str = Field(pattern=r"^https?://\S+$")
    """Where xAI reaches the server."""
    server_label: Label | None = None
    """What the model calls the server. Absent means its key in `tools.mcp`."""
    allowed_tools: list[Name] = Field(min_length=1)
    """The only tools of the server that the model may call. They run with no approval."""
    authorization: str | None = Field(default=None, repr=False)
    """The Authorization header that xAI sends. Its secret must come from `${NAME}`."""
    private: bool | None = None
    """Whether what it returns is internal data. Absent means yes if it has an `authorization`."""

    @property
    def is_private(self) -> bool:
        return self.authorization is not None if self.private is None else self.private

    def options(self) -> dict[str, Any]:
        options = super().options()
        options["allowed_tool_names"] = options.pop("allowed_tools")
        return options


class Tools(Section):
    """A rule for each tool that xAI runs."""

    web_search: WebSearch = WebSearch(enabled=False)
    """Search and read the web."""
    x_search: XSearch = XSearch(enabled=False)
    """Search posts on X."""
    code_execution: ToolRule = ToolRule(enabled=False)
    """Run Python in xAI's sandbox."""
    collections_search: CollectionsSearch = CollectionsSearch(enabled=False)
    """Search your document collections at xAI."""
    mcp: dict[Label, RemoteMcp] = Field(default_factory=dict)
    """Remote MCP servers, by label."""

    @model_validator(mode="after")
    def _servers_can_be_told_apart(self) -> Self:
        labels = {server.server_label or key for key, server in self.mcp.items()}
        if len(labels) < len(self.mcp):
            raise ValueError("two servers in mcp have the same server_label")
        return self

    def rules(self) -> dict[str, ToolRule]:
        """Every tool's rule, switched on or not. A remote server's name is `mcp.<label>`."""
        return self._rules

    @cached_property
    def _rules(self) -> dict[str, ToolRule]:
        own = {name: rule for name, rule in self if isinstance(rule, ToolRule)}
        return own | {f"mcp.{label}": server for label, server in self.mcp.items()}

    def offer(self, name: str) -> ServerTool:
        kind, _, label = name.partition(".")
        defaults = {"server_label": label} if label else {}
        return ServerTool(kind, defaults | self._options[name])

    @cached_property
    def _options(self) -> dict[str, dict[str, Any]]:
        return {name: rule.options() for name, rule in self.rules().items()}


def kind_of(tool: str) -> str:
    return tool.partition(".")[0]
