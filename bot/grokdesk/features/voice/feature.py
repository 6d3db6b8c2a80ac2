"""Gives the reader of messages a way to hear the recordings in them."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.voice.hearing import Transcriber
from grokdesk.services import Services


def start(services: Services) -> Parts:
    chat = services.chat
    hearing = Transcriber(
        services.db, services.environment, services.manifest_file, chat.api, services.turn_model
    )
    chat.reader.transcriber = hearing.hear
    return Parts()


FEATURE = Feature(start=start)
