import pytest


@pytest.fixture
async def thread(model, dana):
    model.will_call("create_report", title="Paris", content="It is the capital.")
    model.will_say("Paris.")
    model.will_say("Rome.")
    return await dana.says("@Grok the capital of France?")


def roles(request):
    return " ".join(message.role for message in request.messages)


@pytest.mark.needs("chains")
async def test_a_follow_up_sends_only_what_is_new(model, dana, thread):
    await dana.says("@Grok and Italy?", to=thread)
    _, before, follow_up = model.requests
    assert (follow_up.previous_response_id, roles(follow_up)) == (before.id, "user")
    assert "France" not in follow_up.text


async def test_another_thread_has_its_own_chain(model, dana, thread):
    await dana.says("@Grok and Italy?")
    request = model.requests[-1]
    assert (request.previous_response_id, roles(request)) == ("", "system user")


@pytest.mark.parametrize("change", [None, {"name": "grok-5"}, {"instructions": "Be brief."}])
@pytest.mark.needs("chains")
async def test_an_expired_chain_or_new_settings_rebuild_the_thread_once(
    office, model, dana, thread, change
):
    if change:
        office.configure(model=change)
    else:
        model.expire_chains()
    await dana.says("@Grok and Italy?", to=thread)
    rebuilt, settings = model.requests[-1], office.manifest_file.current.model
    assert rebuilt.previous_response_id == ""
    assert roles(rebuilt) == "system user assistant tool assistant user"
    assert (rebuilt.proto.model, rebuilt.messages[0].text) == (settings.name, settings.instructions)

    model.will_say("Madrid.")
    await dana.says("@Grok and Spain?", to=thread)
    assert model.requests[-1].previous_response_id == rebuilt.id
    assert thread.answers == ["Paris.", "Rome.", "Madrid."]
    assert len(thread.files) == 1
