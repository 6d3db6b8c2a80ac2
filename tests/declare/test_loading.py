import sys

from grokdesk.declare import load_actions


def write(file, name, result, imports=""):
    file.write_text(
        "from __future__ import annotations\n"
        f"from grokdesk import Context, action\n{imports}\n"
        f"@action\ndef {name}(ctx: Context = None):\n    'Do it.'\n    return {result}\n"
    )


def test_a_file_may_share_a_standard_modules_name(tmp_path):
    write(tmp_path / "calendar.py", "leap", "calendar.isleap(2028)", "import calendar")
    path = list(sys.path)
    assert load_actions(tmp_path).actions["leap"]() is True
    assert sys.path == path


def test_files_import_each_other_and_are_read_afresh(tmp_path):
    write(tmp_path / "on_call.py", "on_call", "who()", "from .rota import who")
    for name in "ada", "bob":
        write(tmp_path / "rota.py", "who", repr(name))
        loaded = load_actions(tmp_path)
        assert (loaded.actions["on_call"](), loaded.problems) == (name, [])


def test_a_broken_file_is_reported_with_its_line_and_the_others_load(tmp_path):
    (tmp_path / "a.py").write_text("\ndef (")
    (tmp_path / "b.py").write_text("\n\nraise SystemExit(3)")
    write(tmp_path / "c.py", "tool_search", "1")
    write(tmp_path / "d.py", "fine", "1")

    loaded = load_actions(tmp_path)

    syntax, exits, reserved = loaded.problems
    assert "a.py, line 2: SyntaxError" in syntax
    assert "b.py, line 3: SystemExit" in exits
    assert "c.py, line 4" in reserved and "reserved" in reserved
    assert "fine" in loaded.actions


def test_a_name_defined_twice_is_off(tmp_path):
    write(tmp_path / "a.py", "twin", "1")
    write(tmp_path / "b.py", "twin", "2")
    loaded = load_actions(tmp_path)
    assert loaded.problems == ["twin is defined in both a.py and b.py, so it is off. Rename one."]
    assert "twin" not in loaded.actions


def test_the_teams_action_replaces_a_shipped_one(tmp_path):
    assert "create_report" in load_actions(tmp_path / "absent").actions
    write(tmp_path / "ours.py", "create_report", "'ours'")
    loaded = load_actions(tmp_path)
    assert (loaded.actions["create_report"](), loaded.problems) == ("ours", [])
