"""Has the xAI stand-in answer the live steps' questions as a model would."""

from grokdesk.testing.xai import Call, Say, Search


def like_grok(seen):
    if seen.results:
        return [Say(f"The code is {seen.results[-1]}.")]
    if seen.tool_choice == "required":
        return [Call("locker_code", {"person": "Dana"})]
    if "web_search" in seen.tools and "Search the web" in seen.text:
        found = ["https://python.example/news"]
        return [Search("newest Python", found), Say("It is the newest one.", sources=found)]
    if "code_execution" in seen.tools:
        return [
            Search("save", tool="code_execution", files=[("word.txt", b"Marmot")]),
            Say("Here."),
        ]
    knows = any("Marmot" in message.text for message in seen.history)
    return [
        Say(f"Good luck, {'Marmot' if knows else 'stranger'}. May it all go well.", chunk_size=9)
    ]
