"""xAI's image models and speech to text. Nothing is retried, since a request may be billed."""

import base64
import math
from typing import Literal

import aiohttp
import grpc
from pydantic import BaseModel, Field, ValidationError

from grokdesk.config import Environment
from grokdesk.errors import ContentRefused, ModelError, ModelRejected, Unreachable
from grokdesk.grok.client import NOT_AN_XAI_KEY, connect
from grokdesk.grok.failures import DOWN, Rule, code_of, failure
from grokdesk.grok.protocol import INTERRUPTIONS
from grokdesk.proxies import proxy_for
from grokdesk.records import Attachment, Usage, to_ticks

AspectRatio = Literal["1:1", "16:9", "9:16"]

# xAI's list prices.
PICTURE_USD = {"grok-imagine-image": 0.02, "grok-imagine-image-2.0": 0.04}
UNLISTED_PICTURE_USD = 0.10
INPUT_PICTURE_USD = 0.002
SPEECH_USD_PER_HOUR = 0.10

SPEECH_TIMEOUT = aiohttp.ClientTimeout(total=180, sock_connect=10)

MODERATED = "xAI's safety checks refused this picture. Try asking for a different one."
_PICTURE_RULES = (
    Rule(
        "INVALID_ARGUMENT PERMISSION_DENIED",
        "moderation|content violates|safety_check_type",
        ContentRefused,
        MODERATED,
    ),
    Rule(
        "NOT_FOUND INVALID_ARGUMENT",
        "does not exist|model not found",
        ModelError,
        "xAI does not offer the picture model that I am set to use. Ask an admin to change it.",
    ),
    Rule(
        "INVALID_ARGUMENT DATA_LOSS",
        r"(?s)\A(?!.*incorrect api key)",
        ModelRejected,
        "xAI could not make this picture. Try other words, or another picture to start from.",
    ),
)
_SPEECH_RULES = (
    Rule(
        "INVALID_ARGUMENT CONTENT_TOO_LARGE",
        r"(?s)\A(?!.*incorrect api key)",
        ModelRejected,
        "xAI could not make out the sound. Send it as MP3, M4A or WAV, or type it.",
    ),
    Rule("NOT_FOUND", "", ModelError, "my model's server has no speech to text. Please type it."),
)


class _Transcript(BaseModel):
    text: str
    duration: float = Field(default=0, ge=0, allow_inf_nan=False)


def picture_ticks(model: str, *, is_edit: bool) -> int:
    return to_ticks(PICTURE_USD.get(model, UNLISTED_PICTURE_USD) + is_edit * INPUT_PICTURE_USD)


def speech_ticks(seconds: float) -> int:
    return math.ceil(to_ticks(SPEECH_USD_PER_HOUR) * seconds / 3600)


async def draw(
    environment: Environment,
    usage: Usage,
    model: str,
    prompt: str,
    *,
    source: Attachment | None = None,
    aspect_ratio: AspectRatio | None = None,
) -> bytes:
    """Make a picture, or change `source`. `usage` is kept up to date even if this fails."""
    key = _key(environment)
    async with connect(key, environment.xai_api_host, environment.xai_api_insecure) as client:
        usage.started = True
        try:
            response = await client.image.sample(
                prompt,
                model,
                image_url=source.data_url if source else None,
                aspect_ratio=aspect_ratio,
                image_format="base64",  # a URL would be one more host to fetch from
            )
        except grpc.aio.AioRpcError as error:
            code = error.code().name
            failed = _failed(usage, code, error.details() or "", key, _PICTURE_RULES)
            # A connection that broke may have lost a finished picture.
            usage.started |= code == "UNAVAILABLE" and not isinstance(failed, Unreachable)
            raise failed from None
    if response.usage.HasField("cost_in_usd_ticks"):
        usage.ticks = response.usage.cost_in_usd_ticks
    try:
        return base64.b64decode(response.base64.rpartition(",")[2])
    except ValueError:
        if response.respect_moderation:
            raise ModelError("xAI sent no picture. Please ask again.") from None
        raise ContentRefused(MODERATED) from None


async def transcribe(environment: Environment, usage: Usage, sound: bytes, extension: str) -> str:
    """What is said in a recording. xAI reports no cost, so `usage` gets that of its length."""
    key, url = _key(environment), speech_url(environment)
    form = aiohttp.FormData()
    form.add_field("file", sound, filename=f"recording.{extension}")
    session = aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {key}"}, timeout=SPEECH_TIMEOUT, proxy=proxy_for(url)
    )
    usage.started = True
    try:
        async with session, session.post(url, data=form, allow_redirects=False) as reply:
            body = await reply.text(errors="replace")
    except (
        aiohttp.ClientConnectorError,
        aiohttp.ConnectionTimeoutError,
        aiohttp.ClientHttpProxyError,
    ):
        usage.started = False
        raise Unreachable(DOWN) from None
    except (aiohttp.ClientError, TimeoutError):
        raise ModelError("xAI's answer did not arrive. Send it again, or type it.") from None
    if reply.status != 200:
        raise _failed(usage, code_of(reply.status), body, key, _SPEECH_RULES)
    try:
        transcript = _Transcript.model_validate_json(body)
    except ValidationError:
        raise ModelError("xAI's answer made no sense. Send it again, or type it.") from None
    usage.ticks = speech_ticks(transcript.duration)
    return transcript.text


def speech_url(environment: Environment) -> str:
    """At XAI_BASE_URL if that is set, or else XAI_API_HOST: the key goes nowhere new."""
    if environment.variables.get("XAI_BASE_URL"):
        return f"{environment.xai_base_url.rstrip('/')}/stt"
    scheme = "http" if environment.xai_api_insecure else "https"
    return f"{scheme}://{environment.xai_api_host}/v1/stt"


def _key(environment: Environment) -> str:
    if not (environment.key_is_xais and environment.xai_api_key):
        raise ModelError(NOT_AN_XAI_KEY)
    return environment.xai_api_key.get_secret_value()


def _failed(usage: Usage, code: str, details: str, key: str, rules: tuple[Rule, ...]) -> ModelError:
    """The error for a failed request. Its usage notes whether it may be billed all the same."""
    error = failure(code, details, key, rules)
    usage.started = isinstance(error, ContentRefused) or code in INTERRUPTIONS
    return error
