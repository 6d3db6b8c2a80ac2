"""The demo's stories, one a module, in the order in which they are played."""

from grokdesk.demo.stories import alert, brand, football, market, research, table

STORIES = (football.STORY, research.STORY, alert.STORY, market.STORY, table.STORY, brand.STORY)
