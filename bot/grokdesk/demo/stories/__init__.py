"""The demo's stories, one a module, in the order in which they are played."""

from grokdesk.demo.stories import football

STORIES = (football.STORY,)
