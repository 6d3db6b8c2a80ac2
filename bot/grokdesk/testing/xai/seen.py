"""A request as the stand-in saw it, in a form that is easy to assert on."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from xai_sdk.proto import chat_pb2

from grokdesk.records import Json, ToolCall

CLIENT_TYPES = (chat_pb2.TOOL_CALL_TYPE_INVALID, chat_pb2.TOOL_CALL_TYPE_CLIENT_SIDE_TOOL)


@dataclass(frozen=True)
class Message:
    role: str  # system, user, assistant or tool
    text: str
    calls: tuple[ToolCall, ...] = ()  # assistant: its calls to functions
    answers: str = ""  # tool: the id of the call

    @classmethod
    def sent(cls, message: chat_pb2.Message) -> Self:
        return cls(
            chat_pb2.MessageRole.Name(message.role).removeprefix("ROLE_").lower(),
            "".join(content.text for content in message.content),
            _client_calls(message.tool_calls),
            message.tool_call_id,
        )

    @classmethod
    def streamed(cls, chunks: Iterable[chat_pb2.GetChatCompletionChunk]) -> Self:
        deltas = [output.delta for chunk in chunks for output in chunk.outputs]
        said = [delta for delta in deltas if delta.role == chat_pb2.ROLE_ASSISTANT]
        return cls(
            "assistant",
            "".join(delta.content for delta in said),
            _client_calls(call for delta in said for call in delta.tool_calls),
        )


@dataclass(frozen=True)
class Seen:
    proto: chat_pb2.GetCompletionsRequest
    id: str  # of the response
    earlier: tuple[Message, ...]  # the stored chain that it continues
    conversation: str = ""  # its x-grok-conv-id

    @property
    def previous_response_id(self) -> str:
        return self.proto.previous_response_id

    @property
    def is_multi_agent(self) -> bool:
        return "multi-agent" in self.proto.model

    @property
    def messages(self) -> list[Message]:
        """A response sent back whole counts as one message, as it does in a stored chain."""
        messages: list[Message] = []
        resumes = False
        for sent in self.proto.messages:
            message = Message.sent(sent)
            from_server_tool = message.role == "tool" and bool(sent.encrypted_content)
            if resumes and message.role == "assistant":
                first = messages.pop()
                message = Message(
                    "assistant", first.text + message.text, first.calls + message.calls
                )
            if not from_server_tool:
                messages.append(message)
            resumes = from_server_tool
        return messages

    @property
    def news(self) -> list[Message]:
        """What was sent after the model last spoke: the same whether or not xAI stores."""
        return list(takewhile(lambda sent: sent.role != "assistant", self.messages[::-1]))[::-1]

    @property
    def history(self) -> list[Message]:
        """All that the model can read: the stored chain, then what was sent."""
        return [*self.earlier, *self.messages]

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)

    @property
    def results(self) -> list[str]:
        sent = self.messages if self.proto.store_messages else self.news
        return [message.text for message in sent if message.role == "tool"]

    @property
    def functions(self) -> dict[str, Json]:
        offered = [tool.function for tool in self.proto.tools if tool.HasField("function")]
        return {function.name: json.loads(function.parameters) for function in offered}

    @property
    def tool_choice(self) -> str:
        """The name of the function that must be called, or else the mode, such as "required"."""
        choice = self.proto.tool_choice
        mode = chat_pb2.ToolMode.Name(choice.mode or chat_pb2.TOOL_MODE_AUTO)
        return choice.function_name or mode.removeprefix("TOOL_MODE_").lower()

    @property
    def tools(self) -> list[str]:
        kinds = [str(tool.WhichOneof("tool")) for tool in self.proto.tools]
        return [kind for kind in kinds if kind != "function"]


def _client_calls(calls: Iterable[chat_pb2.ToolCall]) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(call.id, call.function.name, call.function.arguments)
        for call in calls
        if call.type in CLIENT_TYPES
    )
