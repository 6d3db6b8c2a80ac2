import pytest

from grokdesk.testing.xai import Call, Say

PAGES = {"How fast is A?": "https://a.example/speed", "How fast is B?": "https://b.example/speed"}
A, B = PAGES


def claim(text, *sources):
    return {"text": text, "sources": sources}


class Researcher:
    """Plays the model's part. `web` has parts to use up, by question, before the usual answer."""

    def __init__(self, model):
        self.model = model
        self.web = {}
        self.before_writing = []
        self.report = {"answer": [claim("A is the faster.", 1)]}
        model.responder = self.respond

    def respond(self, seen):
        if "write_report" in seen.functions:
            return [*self.before_writing, Call("write_report", self.report)]
        if seen not in self.web_requests:
            return [Say("It will follow.")]
        question = seen.messages[-1].text
        if self.web.get(question):
            return self.web[question].pop(0)
        url = PAGES[question]
        return [Say(f"- {question[-2]} does 9 a second. [source]({url})", sources=[url])]

    @property
    def web_requests(self):
        return [each for each in self.model.requests if each.text.startswith("You are researching")]

    @property
    def asked(self):
        return [each.messages[-1].text for each in self.web_requests]

    @property
    def write_ups(self):
        return [each for each in self.model.requests if "write_report" in each.functions]

    async def propose(self, person, to=None, **plan):
        plan = {"question": "Which is faster?", "web_questions": [A, B]} | plan
        self.model.will_call("deep_research", **plan)
        return await person.says("@Grok research this properly", to=to)

    async def run(self, person, *, wait=True, **plan):
        thread = await self.propose(person, **plan)
        await person.clicks("Approve", on=thread.cards[0], wait=wait)
        return thread


@pytest.fixture
def research(office, model):
    office.enable("deep_research")
    return Researcher(model)


def progress(thread):
    (message,) = [
        each
        for each in thread.replies
        if each.text.startswith(("Researching", "Research e"))
        or " It cost " in each.text
        or each.text.startswith("This research")
    ]
    return message


def answer(thread):
    (text,) = [each for each in thread.answers if each != "It will follow."]
    return text


def report(thread):
    (file,) = thread.files
    return file.content.decode()
