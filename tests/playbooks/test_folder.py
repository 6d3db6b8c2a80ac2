import json
import os
import random
from contextlib import suppress

import pytest

from grokdesk.features.playbooks import folder
from grokdesk.features.playbooks.folder import Playbook, Unreadable

GOOD = "---\nname: a\ndescription: Café hours.\n---\nOne\n---\nTwo"


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        GOOD.replace(": ", ":\xa0"),
        "\ufeff" + GOOD.replace("\n", "\r\n"),
        "\n" + GOOD.replace("---\n", "--- \n", 2),
        GOOD.replace("Café hours.", ">-\n  Café\n  hours."),
        GOOD.replace("name: a", "metadata: {made: 2030-99-99}\nallowed-tools: [Read]"),
    ],
)
def test_the_ways_that_people_write_it(tmp_path, text):
    (tmp_path / "SKILL.md").write_bytes(text.encode())
    assert folder.load(tmp_path) == Playbook("Café hours.", "One\n---\nTwo", only_by_name=False)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"# Title", "must begin with"),
        (b"---\nname: a\ndescription: Use when: asked\n---\nx", "at line 3"),
        (
            b"---\ndescription: !!python/object/apply:os.getcwd []\n---\nx",
            "for the tag",
        ),
        (b"---\ndescription: For #incidents only\n---\nx", "line 2: YAML takes ` #` for a"),
        (b"---\ndescription: a\ndescription: b\n---\nx", "description is here twice"),
        (b"---\n- a list\n---\nx", "needs a line of text"),
        (b"---\ndescription: " + b"x" * 1025 + b"\n---\nx", "limit is 1,024"),
        (b"---\ndescription: x\n---\n", "no instructions"),
        (GOOD.encode("utf-16"), "not text in UTF-8"),
        (b"x" * 80_001, "limit is 80,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named(tmp_path, content, why):
    (tmp_path / "SKILL.md").write_bytes(content)
    with pytest.raises(Unreadable, match=why):
        folder.load(tmp_path)


def test_any_front_matter_is_read_or_refused_in_words():
    rng = random.Random(1)
    pieces = [*"\n\t :-[]{}&*!|>'\"#\\é\x07", "---", "description: ", "\\ud800", "\\UFFFFFFFF"]
    for _ in range(300):
        noise = "".join(rng.choices(pieces, k=rng.randrange(8)))
        with suppress(Unreadable):
            assert folder.parse(f"---\ndescription: {noise}\n---\nx").description.encode()
        quoted = folder.parse(f"---\ndescription: {json.dumps('a' + noise)}\n---\nx")
        assert quoted.description == " ".join(f"a{noise}".split())


def test_nothing_hidden_or_outside_is_listed_or_read(tmp_path):
    home = tmp_path / "a"
    (home / ".git").mkdir(parents=True)
    for path in ("a/SKILL.md", "a/more.md", "a/.env", "a/.git/config", "outside.md"):
        (tmp_path / path).write_text("text")
    links = {"out": "../outside.md", "up": "..", "env": ".env", "loop": "loop", "same": "more.md"}
    for name, target in links.items():
        (home / name).symlink_to(target)
    os.mkfifo(home / "pipe")

    assert folder.other_files(home) == ["more.md", "same"]
    assert folder.read_text(home, "./more.md") == "text"
    closed = ["../outside.md", str(tmp_path / "outside.md"), "up/outside.md", "out", "env", "loop"]
    for name in [*closed, ".env", ".git/config", "pipe", "a\0", "x" * 5000, "."]:
        with pytest.raises(Unreadable, match="There is no file"):
            folder.read_text(home, name)


def test_aliases_cannot_hang_the_reader():
    def front(line):
        lines = "".join(line.format(n + 1, n) for n in range(40))
        return f"---\na0: &a0 {{description: Merged}}\n{lines}"

    merges = front("a{0}: &a{0} {{<<: [*a{1}, *a{1}]}}\n")
    assert folder.parse(f"{merges}<<: *a40\n---\nx").description == "Merged"
    assert folder.parse(f"{merges}description: Own\n<<: *a40\n---\nx").description == "Own"
    with pytest.raises(Unreadable, match="a key must be text"):
        folder.parse(front("a{0}: &a{0} [*a{1}, *a{1}]\n") + "*a40 : x\n---\nx")
