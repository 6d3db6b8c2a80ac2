"""Lets people rate answers, and shows admins the rates."""

from functools import partial

from grokdesk.feature import Feature, Parts
from grokdesk.features.feedback.panel import RatingsPanel
from grokdesk.features.feedback.store import Ratings
from grokdesk.features.feedback.thumbs import RATE, GiveReason, Thumbs
from grokdesk.services import Services
from grokdesk.slack import blocks
from grokdesk.slack.intake import except_questions


def start(services: Services) -> Parts:
    ratings, chat = Ratings(services.db), services.chat
    thumbs = Thumbs(ratings, chat, services.actions)
    return Parts(
        under_answers=[partial(blocks.thumbs, RATE)],
        buttons={RATE: thumbs.rate},
        forms={RATE: thumbs},
        handlers={GiveReason: thumbs.add_reason},
        on_channel_event=[except_questions(thumbs.hear, chat.me)],
        panels=[RatingsPanel(ratings, chat).render],
    )


FEATURE = Feature(start=start)
