"""Work that a message, a reaction or a webhook sets off."""

from grokdesk.feature import Feature, Parts
from grokdesk.services import Services


def start(services: Services) -> Parts:
    return Parts()


FEATURE = Feature(start=start)
