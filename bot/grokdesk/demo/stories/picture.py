"""A picture, then a change to it."""

from grokdesk.demo.story import Ask, Story
from grokdesk.testing.xai import Call, Say

STORY = Story(
    "Draw a picture, then change it (the stand-in draws only fractals)",
    steps=[
        Ask(
            "draw a golden fractal for the maths club's poster",
            rounds=[[Call("draw_picture", {"prompt": "A golden fractal"})], [Say("Here it is.")]],
        ),
        Ask(
            "make its background warmer",
            rounds=[
                [Call("draw_picture", {"prompt": "A warmer background", "change": "last"})],
                [Say("Here is the warmer one.")],
            ],
        ),
    ],
)
