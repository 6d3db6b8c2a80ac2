"""The action `draw_picture`."""

from grokdesk.declare.actions import PythonAction
from grokdesk.feature import Feature, Parts
from grokdesk.features.pictures.action import Pictures, card
from grokdesk.features.pictures.settings import PictureOptions
from grokdesk.services import Services


def start(services: Services) -> Parts:
    pictures = Pictures(services.db, services.environment, services.chat, services.turn_model)
    # Not idempotent, so a call that a crash interrupted is not run and paid for again.
    action = PythonAction(pictures.draw_picture, options=PictureOptions, card=card)
    # No origin lists it, so with another server's key it is offered nowhere.
    action.origin_only = not services.environment.key_is_xais
    return Parts(actions=[action])


FEATURE = Feature(start=start)
