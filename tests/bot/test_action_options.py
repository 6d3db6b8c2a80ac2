import pytest

from grokdesk import action
from grokdesk.errors import SetupError


async def test_a_mistake_is_named_by_path_on_switching_on_editing_and_starting(office, admin):
    assert "actions.send_alert.options.channel" in (await admin.runs("enable send_alert")).text
    assert not office.manifest_file.current.actions["send_alert"].enabled

    rule = {"enabled": True, "options": {"channel": "#team", "metrics": {"x": {"limit": 1}}}}
    path = r"actions\.send_alert\.options\.metrics\.x\.limit"
    with pytest.raises(ValueError, match=path):
        office.configure(actions={"send_alert": rule})
    with pytest.raises(SetupError, match=path):
        await office.restart()


async def test_a_description_that_fails_does_not_fail_the_turn(office, dana):
    async def broken(offer):
        raise OSError("down")

    @action(describe=broken)
    def ping() -> None:
        """Ping."""

    office.install(ping)
    office.model.will_say("Hello.")
    assert (await dana.says("@Grok hi")).answers == ["Hello."]
    assert "ping" in office.model.requests[0].functions
