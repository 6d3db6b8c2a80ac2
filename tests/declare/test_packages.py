import sys

import pytest

from grokdesk.declare import load_actions


def source(name, result):
    return (
        f"from grokdesk import action\n@action\ndef {name}():\n    'Do.'\n    return {result!r}\n"
    )


@pytest.fixture
def install(tmp_path, monkeypatch):
    site = tmp_path / "site"

    def install(name, code, target=""):
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[grokdesk.actions]\n{name} = {name}{target}\n")
        (site / f"{name}.py").write_text(code)
        monkeypatch.syspath_prepend(site)

    yield install
    for file in site.glob("*.py"):
        sys.modules.pop(file.stem, None)


def test_a_package_wins_over_a_shipped_action_and_the_folder_over_both(install, tmp_path):
    install("acme", source("send_alert", "package") + source("rota", "package"))
    (tmp_path / "mine.py").write_text("from acme import send_alert\n" + source("rota", "folder"))
    loaded = load_actions(tmp_path)
    assert (loaded.actions["send_alert"](), loaded.actions["rota"]()) == ("package", "folder")
    assert loaded.problems == []


def test_broken_empty_and_clashing_packages_are_reported_and_the_others_load(install, tmp_path):
    install("acme_a", "\nimport not_installed")
    install("acme_b", "\n\ndef (")
    install("acme_c", "")
    install("acme_d", source("twin", 1))
    install("acme_e", source("twin", 2))
    install("acme_f", source("fine", 3) + source("unnamed", 4), ":fine")

    loaded = load_actions(tmp_path)

    missing, syntax, empty, clash = loaded.problems
    assert "acme_a.py, line 2: ModuleNotFoundError" in missing
    assert "acme_b.py, line 3: SyntaxError" in syntax
    assert "acme_c has no action" in empty
    assert "acme_d" in clash and "acme_e" in clash
    assert {"fine", "twin", "unnamed"} & set(loaded.actions) == {"fine"}


async def test_a_packages_action_is_off_until_it_is_listed(install, office, model, dana):
    install("acme", source("rota", "Lee"))
    await office.restart()
    model.will_say("I cannot tell.")
    await dana.says("@Grok who is on call?")
    office.enable("rota")
    model.will_say("Now I could.")
    await dana.says("@Grok who is on call?")
    assert ["rota" in seen.functions for seen in model.requests] == [False, True]
