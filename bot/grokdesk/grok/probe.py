"""Asks xAI about a key, with calls that generate nothing."""

import grpc
from xai_sdk.proto import models_pb2

from grokdesk.errors import ModelBusy, ModelError
from grokdesk.grok.client import connect
from grokdesk.grok.failures import Rule, explain
from grokdesk.records import ModelInfo

PATIENCE_SECONDS = 5

_CONSOLE = "at https://console.x.ai"
_BAD_KEY = f"xAI does not accept it. Create a key {_CONSOLE}."
_RULES = (
    Rule("INVALID_ARGUMENT PERMISSION_DENIED", "incorrect api key", ModelError, _BAD_KEY),
    Rule("UNAUTHENTICATED", "", ModelError, _BAD_KEY),
    Rule(
        "PERMISSION_DENIED RESOURCE_EXHAUSTED",
        "credits|spending limit",
        ModelError,
        f"The team has no credit, or is at its spending limit. Add credit {_CONSOLE}.",
    ),
    Rule("PERMISSION_DENIED", "", ModelError, f"It is blocked or restricted. See why {_CONSOLE}."),
    Rule(
        "UNAVAILABLE DEADLINE_EXCEEDED INTERNAL UNKNOWN UNIMPLEMENTED",
        "",
        ModelBusy,
        "Cannot reach xAI. Check the network and XAI_API_HOST.",
    ),
)


async def list_models(api_key: str, host: str, insecure: bool) -> dict[str, ModelInfo]:
    """The models that a key may use, by name and by alias. A ModelError names the fix."""
    client = connect(api_key, host, insecure, PATIENCE_SECONDS)
    try:
        key = await client.auth.get_api_key_info()
        if key.api_key_blocked or key.disabled:
            raise ModelError(f"It is blocked or disabled. Enable it or create another {_CONSOLE}.")
        if key.team_blocked:
            raise ModelError(f"Its team is blocked. Check the credit and billing {_CONSOLE}.")
        models = await client.models.list_language_models()
    except grpc.aio.AioRpcError as error:
        raise explain(error.code().name, error.details() or "", _RULES) from None
    finally:
        await client.close()
    return {name: _info(model) for model in models for name in (model.name, *model.aliases)}


def _info(model: models_pb2.LanguageModel) -> ModelInfo:
    # The API's unit, a hundredth of a cent for a million tokens, is a tick for one.
    return ModelInfo(
        model.name,
        input=model.prompt_text_token_price,
        cached=model.cached_prompt_token_price or model.prompt_text_token_price,
        output=model.completion_text_token_price,
        context_tokens=model.max_prompt_length,
    )
