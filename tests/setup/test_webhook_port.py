import json


async def test_doctor_says_when_a_webhook_has_no_port(grokdesk, tmp_path, monkeypatch):
    on = {"webhook": {"secret": "${CI_SECRET}", "channel": "#builds"}}
    entry = {"enabled": True, "owner": "U012AB3CD", "task": "Explain.", "on": on}
    (tmp_path / "manifest.json").write_text(json.dumps({"triggers": {"builds": entry}}))
    monkeypatch.setenv("CI_SECRET", "long-enough")
    assert "PORT: A webhook trigger needs it" in (await grokdesk("doctor")).output
    monkeypatch.setenv("PORT", "3000")
    assert "A webhook trigger needs it" not in (await grokdesk("doctor")).output
