"""What an app's blocks and attachments show is what is read."""

import pytest

from grokdesk.slack.markup import content, plain


def text(words, **style):
    return {"type": "text", "text": words, "style": style}


def label(words):
    return {"type": "plain_text", "text": words}


def rich(kind, *elements, **fields):
    return {"type": f"rich_text_{kind}", "elements": list(elements), **fields}


STEPS = [rich("section", text("drain")), rich("section", text("restart"))]
OPTIONS = [{"text": label("Tested")}, {"text": label("Signed off")}]
CARD = {"title": label("INC-4"), "subtitle": label("Sev 1"), "body": label("Disk full")}
TASK = {"title": "Deploy", "status": "error", "output": rich("section", text("exit 1"))}


@pytest.mark.parametrize(
    ("block", "read"),
    [
        (rich("section", text("Tuesday", strike=True), text(" Friday")), "~Tuesday~ Friday"),
        (rich("list", *STEPS, style="ordered", offset=2, indent=1), "  3. drain\n  4. restart"),
        (rich("quote", text("a\nb")), "> a\n> b"),
        (rich("preformatted", text("a < b")), "```a < b```"),
        ({"type": "link", "url": "https://a.test/?q=a|b"}, "https://a.test/?q=a%7Cb"),
        ({"type": "color", "value": "#ff0000"}, "#ff0000"),
        ({"type": "image", "alt_text": "CPU graph"}, "[Image, not seen: CPU graph]"),
        (
            {"type": "video", "title": label("Demo"), "title_url": "https://a.test"},
            "[Demo](https://a.test)",
        ),
        ({"type": "card", **CARD}, "INC-4\nSev 1\nDisk full"),
        ({"type": "plan", "tasks": [TASK]}, "Deploy\nerror\nexit 1"),
        ({"type": "data_table", "caption": "Q3", "rows": [[label("a")]]}, "Q3\n| a |"),
        ({"type": "data_visualization", "chart": {"value": 7}}, '{"value": 7}'),
        (
            {"type": "checkboxes", "options": OPTIONS, "initial_options": OPTIONS[:1]},
            "[x] Tested\n[ ] Signed off",
        ),
    ],
)
def test_a_block_is_read_as_it_is_shown(block, read):
    assert plain(content({"bot_id": "B1", "blocks": [block]}), {}) == read


def test_text_is_left_out_only_if_the_blocks_repeat_it():
    blocks = [{"type": "header", "text": label("unsafe to deploy")}]
    assert content({"text": "safe", "blocks": blocks}) == "safe\nunsafe to deploy"
    assert content({"text": "unsafe", "blocks": blocks}) == "unsafe to deploy"


def test_an_attachment_with_only_a_footer_and_an_image_keeps_its_fallback():
    attachment = {"fallback": "CPU 99%", "image_url": "https://a.test/g", "footer": "Grafana"}
    read = plain(content({"attachments": [attachment]}), {})
    assert read == "CPU 99%\n[Image, not seen: https://a.test/g]\nGrafana"
