import pytest

from grokdesk import action
from grokdesk.testing.xai import Call


@pytest.fixture
def propose(office, model):
    """Have the model call `remember`. If it is refused, the model answers at once."""
    office.enable("remember")

    async def propose(person, text, scope, to=None, **more):
        model.will(Call("remember", {"text": text, "scope": scope, **more}))
        return await person.says("@Grok keep that in mind", to)

    return propose


@pytest.fixture
def remember(propose, model):
    async def remember(person, text, scope, to=None, **more):
        thread = await propose(person, text, scope, to, **more)
        model.will_say("Saved.")
        await person.clicks("Approve", on=thread.cards[-1])
        return thread

    return remember


@pytest.fixture
def refusal(office, model):
    """What the model is told of a call to `remember` that gets no card."""
    office.enable("remember")

    async def refusal(person, text, scope, to=None, **more):
        model.will(Call("remember", {"text": text, "scope": scope, **more}))
        model.will_say("I cannot.")
        assert not (await person.says("@Grok keep that in mind", to)).cards
        return model.requests[-1].results[-1]

    return refusal


@pytest.fixture
def told(model):
    """All that the model can read when someone asks a question."""

    async def told(person, to=None):
        model.will_say("Hello.")
        await person.says("@Grok hello", to)
        return "\n".join(message.text for message in model.requests[-1].history)

    return told


@pytest.fixture
def internal_thread(office, model):
    @action(read_only=True)
    async def look_up() -> str:
        """Look up the figures."""
        return "The figures."

    async def internal_thread(person, to=None, **rule):
        office.install(look_up, **rule)
        model.will(Call("look_up", {}))
        model.will_say("Found.")
        return await person.says("@Grok look it up", to)

    return internal_thread
