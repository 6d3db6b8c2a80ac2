"""The manifest's keys for deep research: `research` and `limits.usd_per_research`."""

from pydantic import Field

from grokdesk.config import Limits, Manifest, Name, Requirements, Section

ACTION = "deep_research"


class Research(Section):
    """The settings of deep research."""

    model: Name | None = "grok-4.20-multi-agent"
    """The model for web questions. If it is null or unavailable, `model.name` takes them."""


class ResearchSettings(Manifest):
    listed_after = "limits"

    research: Research = Research()
    """How deep research searches the web."""


class ResearchLimits(Limits):
    listed_after = "usd_per_month"

    usd_per_research: float = Field(default=3, ge=0)
    """Dollars for one piece of deep research. Each of its steps also keeps to `usd_per_turn`."""


def requirements(manifest: Manifest) -> Requirements:
    return Requirements(
        scopes=["files:write"] if ACTION in manifest.actions else [], actions=[ACTION]
    )
