"""The Auth and Models services: how the key stands, and what it may use."""

from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from xai_sdk.proto import auth_pb2, auth_pb2_grpc, models_pb2, models_pb2_grpc

Context = grpc.aio.ServicerContext[Any, Any]


class Account(auth_pb2_grpc.AuthServicer, models_pb2_grpc.ModelsServicer):
    """What is set here shows in these two services alone."""

    def __init__(self, check_key: Callable[[Context], Awaitable[None]]) -> None:
        self.key = auth_pb2.ApiKey(name="stand-in")
        self.has_credit = True
        self.aliases_by_model = {"grok-4.3": ["grok-4.3-latest"], "grok-4.7": ["grok-4.7-latest"]}
        # Ticks for a token in, cached and out, then the context size.
        self.figures_by_model = {
            "grok-4.3": (12_500, 2_000, 25_000, 1_000_000),
            "grok-4.7": (20_000, 5_000, 60_000, 500_000),
        }
        self._check_key = check_key

    def add_to(self, server: grpc.aio.Server) -> None:
        auth_pb2_grpc.add_AuthServicer_to_server(self, server)  # type: ignore[no-untyped-call]
        models_pb2_grpc.add_ModelsServicer_to_server(self, server)  # type: ignore[no-untyped-call]

    async def get_api_key_info(self, request: object, context: Context) -> auth_pb2.ApiKey:
        await self._check_key(context)
        return self.key

    async def ListLanguageModels(
        self, request: object, context: Context
    ) -> models_pb2.ListLanguageModelsResponse:
        await self._check_key(context)
        if not self.has_credit:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, "The team has no credits.")
        return models_pb2.ListLanguageModelsResponse(models=map(self._model, self.aliases_by_model))

    def _model(self, name: str) -> models_pb2.LanguageModel:
        prompt, cached, completion, size = self.figures_by_model.get(name, (0, 0, 0, 0))
        return models_pb2.LanguageModel(
            name=name,
            aliases=self.aliases_by_model[name],
            prompt_text_token_price=prompt,
            cached_prompt_token_price=cached,
            completion_text_token_price=completion,
            max_prompt_length=size,
        )
