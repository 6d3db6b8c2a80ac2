import pytest


@pytest.fixture
def add(office):
    """Writes a playbook, and switches it on."""

    def add(name="review", text=None, files=(), **rule):
        text = text or f"---\nname: {name}\ndescription: All about {name}.\n---\nSteps of {name}."
        folder = office.folder / "playbooks" / name
        for path, content in {"SKILL.md": text, **dict(files)}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(content)
        office.configure(playbooks={name: {"enabled": True, **rule}})
        return folder

    return add
