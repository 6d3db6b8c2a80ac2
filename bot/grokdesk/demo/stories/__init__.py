"""The demo's stories, in the order in which they are played."""

from grokdesk.demo.stories import (
    alert,
    brand,
    colleague,
    deep_research,
    football,
    incident,
    knowledge,
    market,
    picture,
    playbook,
    questions,
    refund,
    research,
    table,
    tickets,
    voice,
    watch,
)

STORIES = (
    football.STORY,
    knowledge.SEARCH,
    incident.STORY,
    playbook.STORY,
    knowledge.NOTE,
    knowledge.RECALL,
    refund.STORY,
    tickets.MINE,
    tickets.FILE,
    research.STORY,
    deep_research.STORY,
    alert.STORY,
    market.STORY,
    table.STORY,
    brand.STORY,
)
# The playground has more, since there one can look through other people's eyes.
MEMBER_STORIES = (
    *STORIES,
    watch.STORY,
    voice.STORY,
    picture.STORY,
    colleague.STORY,
    questions.PRIVATE,
)
GUEST_STORIES = (*questions.FOR_GUESTS, questions.PRIVATE)
ALL_STORIES = (*MEMBER_STORIES, *questions.FOR_GUESTS)
