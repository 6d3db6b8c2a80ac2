import random
from types import SimpleNamespace

import pytest

from grokdesk.agent.finding.ranking import ranked
from grokdesk.agent.store.loaded import MAX_LOADED, MAX_LOADED_CHARACTERS, with_tools

DESCRIPTIONS = {
    "code_create_issue": "Create an issue in a repository.",
    "code_create_pull_request": "Open a pull request.",
    "code_list_pull_requests": "List a repository's pull requests.",
    "code_merge_pull_request": "Merge a pull request. It may close an issue.",
    "code_get_file_contents": "Get the contents of a file.",
    "tracker_addCommentToIssue": "Adds a comment.",
    "tracker_createIssue": "Creates an issue in a project.",
    "tracker_createIssueLink": "Links two issues.",
    "tracker_searchIssues": "Finds issues with a query.",
    "tracker_transitionIssue": "Moves an issue to another status.",
    "wiki_search": "Search all pages.",
    "wiki_update_page": "Change a page's text.",
    "wiki_holidays": "查询假期",
}
TOOLS = [
    SimpleNamespace(name=name, description=text, server=name.partition("_")[0])
    for name, text in DESCRIPTIONS.items()
]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("file a ticket in Tracker", "tracker_createIssue"),
        ("code: new issue", "code_create_issue"),
        ("find my bugs", "tracker_searchIssues"),
        ("reply to a ticket", "tracker_addCommentToIssue"),
        ("close the ticket", "tracker_transitionIssue"),
        ("merging PRs", "code_merge_pull_request"),
        ("edit a doc", "wiki_update_page"),
        ("search the wiki for the travel policy", "wiki_search"),
        ("假期", "wiki_holidays"),
    ],
)
def test_plain_words_find_the_tool(query, best):
    assert ranked(query, TOOLS)[0].name == best


@pytest.mark.parametrize("query", ["", "the", "zebra", '"(*'])
def test_other_words_find_nothing(query):
    assert ranked(query, TOOLS) == []


def test_a_named_server_is_never_swapped_for_another():
    assert {each.server for each in ranked("merge in the wiki", TOOLS)} == {"wiki"}


def test_what_is_loaded_is_bounded_keeps_its_order_and_has_the_most_wanted():
    chance, loaded = random.Random(1), {}
    sizes = {f"t{n}": chance.choice([300] * 20 + [30_000, 120_000]) for n in range(100)}
    for _ in range(300):
        wanted = chance.sample(sorted(sizes), chance.randint(1, 40))
        before, loaded = loaded, with_tools(loaded, {name: sizes[name] for name in wanted})
        stayed = [name for name in before if name in loaded]
        assert list(loaded)[: len(stayed)] == stayed
        assert wanted[0] in loaded
        assert len(loaded) <= MAX_LOADED
        assert len(loaded) == 1 or sum(map(sizes.get, loaded)) <= MAX_LOADED_CHARACTERS
