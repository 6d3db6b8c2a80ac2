"""The image models, and speech to text."""

import base64
import io
from collections import deque
from typing import Any

import grpc
from aiohttp import BodyPartReader, web
from grpc import StatusCode
from xai_sdk.proto import image_pb2, image_pb2_grpc

from grokdesk.records import to_ticks
from grokdesk.testing.xai.mishaps import Mishaps, Refusal, rpc
from grokdesk.testing.xai.script import Gate

USD_BY_MODEL = {"grok-imagine-image": 0.02, "grok-imagine-image-2.0": 0.04}
INPUT_USD = 0.002
MAX_INPUTS = 5
MAX_SOUND_BYTES = 2**25  # more than the bot sends
SOUND_FORMATS = {"wav", "mp3", "ogg", "opus", "flac", "aac", "mp4", "m4a", "mkv"}


class MediaService(Mishaps, image_pb2_grpc.ImageServicer):
    """Draws a fractal in a new colour for each request, and hears what it is scripted to."""

    def __init__(self, api_key: str, problems: list[str]) -> None:
        super().__init__(api_key, problems)
        self.image_requests: list[image_pb2.GenerateImageRequest] = []
        self.recordings: list[bytes] = []
        self.moderates = False  # pictures are then billed, and withheld
        self.usual_words = ""  # heard in a recording for which nothing is scripted
        self._hearings: deque[tuple[web.Response, Gate | None]] = deque()

    def add_to(self, server: grpc.aio.Server) -> None:
        image_pb2_grpc.add_ImageServicer_to_server(self, server)  # type: ignore[no-untyped-call]

    def will_hear(self, text: str, seconds: float = 1, *, after: Gate | None = None) -> None:
        body = {"text": text, "language": "English", "duration": seconds, "words": []}
        self._hearings.append((web.json_response(body), after))

    def will_not_hear(self, status: int, error: str = "", **headers: str) -> None:
        reply = web.json_response({"error": error}, status=status, headers=headers)
        self._hearings.append((reply, None))

    @rpc
    def GenerateImage(self, request: Any) -> image_pb2.ImageResponse:
        self.image_requests.append(request)
        if request.model not in USD_BY_MODEL:
            reason = f"The model {request.model} does not exist."
            raise Refusal(StatusCode.NOT_FOUND, reason, is_problem=False)
        inputs = request.HasField("image") + len(request.images)
        if not request.prompt or inputs > MAX_INPUTS:
            raise Refusal(StatusCode.INVALID_ARGUMENT, "Give a prompt, and at most 5 images.")
        if request.format != image_pb2.IMG_FORMAT_BASE64:
            raise Refusal(StatusCode.INVALID_ARGUMENT, "The stand-in hosts no images.")
        response = image_pb2.ImageResponse(model=request.model)
        image = response.images.add(respect_moderation=not self.moderates)
        if not self.moderates:
            image.base64 = _picture(len(self.image_requests))
        usd = USD_BY_MODEL[request.model] + inputs * INPUT_USD
        response.usage.cost_in_usd_ticks = to_ticks(usd)
        return response

    async def transcribe(self, request: web.Request) -> web.Response:
        """`POST /v1/stt`."""
        if request.headers.get("Authorization") != self._authorization[1]:
            return self._refuse("Incorrect API key provided.")
        if request.content_type != "multipart/form-data":
            return self._refuse("The body must be a multipart form.")
        name, filename, content = None, "", b""
        async for part in await request.clone(client_max_size=MAX_SOUND_BYTES).multipart():
            if isinstance(part, BodyPartReader):
                name, filename, content = part.name, part.filename or "", await part.read()
        if name != "file" or not content:
            return self._refuse("The last field must be the file.")
        self.recordings.append(bytes(content))
        if filename.rpartition(".")[2] not in SOUND_FORMATS:
            return web.json_response({"error": "Unsupported audio format."}, status=400)
        if self.usual_words and not self._hearings:
            self.will_hear(self.usual_words)
        if not self._hearings:
            return self._refuse(f"No words are scripted for recording {len(self.recordings)}.")
        reply, gate = self._hearings.popleft()
        if gate:
            await gate.hold()
        return reply

    def _refuse(self, reason: str) -> web.Response:
        self.problems.append(reason)
        return web.json_response({"error": reason}, status=400)


def _picture(number: int) -> str:
    from PIL import Image, ImageOps

    shades = Image.effect_mandelbrot((384, 256), (-2.2, -1.1, 1.1, 1.1), 24)
    picture = ImageOps.colorize(shades, (number * 67 % 256, 40, 110), "gold")
    picture.save(file := io.BytesIO(), "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
