import inspect

from grokdesk import action
from grokdesk.declare.actions import PythonAction


def test_a_subclass_gets_the_defaults_of_the_decorator():
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}

    assert defaults(PythonAction) == defaults(action) != {}
