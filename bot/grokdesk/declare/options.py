"""An action's own settings in the manifest, as a model that is checked before it is used."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    """A base for `@action(options=...)`. A misspelt key is a mistake, and is not ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True
    )


class Audience(Options):
    """Who may use something, and where. Absent means no limit; empty means nobody."""

    channels: list[str] | None = Field(
        default=None, description="Only in these channels, by id or name."
    )
    users: list[str] | None = Field(
        default=None, description="Only for these people, by id, name or user group."
    )


def parse_options(model: type[BaseModel] | None, written: Mapping[str, Any]) -> Any:
    """As strict as the rest of the manifest. With no model, the options stay as written."""
    return model.model_validate_json(json.dumps(written), strict=True) if model else written
