"""The demo's stories, one a module, in the order in which they are played."""

from grokdesk.demo.stories import alert, football, market, research

STORIES = (football.STORY, research.STORY, alert.STORY, market.STORY)
