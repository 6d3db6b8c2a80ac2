import json
from urllib.parse import quote, quote_plus

import pytest

from grokdesk.config import Environment, Secrets
from grokdesk.errors import SetupError


def test_the_process_environment_wins_over_a_dotenv_saved_on_windows(tmp_path, monkeypatch):
    saved = "\ufeffXAI_API_KEY=a${b}c\r\nPORT=1\r\nSLACK_APP_TOKEN=\r\n"
    (tmp_path / ".env").write_bytes(saved.encode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PORT", "3000")
    monkeypatch.setenv("XAI_API_KEY", "")
    monkeypatch.delenv("SLACK_APP_TOKEN", raising=False)

    environment = Environment.load()

    assert environment.xai_api_key.get_secret_value() == "a${b}c"
    assert environment.port == 3000
    assert environment.slack_app_token is None
    assert Environment.of({}).port is None


def test_every_missing_variable_is_named_with_where_to_get_it():
    with pytest.raises(SetupError, match=r"(?s)BOT_TOKEN.*xoxb.*APP_TOKEN.*xapp.*KEY.*console"):
        Environment.of({}).require_to_run()


def test_http_needs_a_port_in_place_of_an_app_token():
    variables = {"SLACK_BOT_TOKEN": "b", "SLACK_SIGNING_SECRET": "s", "XAI_API_KEY": "k"}
    Environment.of(variables | {"PORT": "3000"}).require_to_run()
    with pytest.raises(SetupError, match="PORT"):
        Environment.of(variables).require_to_run()


@pytest.mark.parametrize("host", ["127.0.0.1:5", "localhost:5", "[::1]:5"])
def test_plaintext_is_allowed_to_loopback(host):
    assert Environment.of({"XAI_API_INSECURE": "1", "XAI_API_HOST": host}).xai_api_insecure


@pytest.mark.parametrize("host", ["", "localhost.invalid:5", "a.invalid@localhost", "[::1"])
def test_plaintext_is_refused_to_any_other_host(host):
    with pytest.raises(SetupError, match="loopback"):
        Environment.of({"XAI_API_INSECURE": "1", "XAI_API_HOST": host})


def test_neither_an_error_nor_a_repr_shows_a_secret():
    with pytest.raises(SetupError, match="PORT") as refusal:
        Environment.of({"PORT": "hunter22"})
    environment = Environment.of(
        {"XAI_API_KEY": "hunter22", "GROKDESK_DATABASE": "postgresql://a:hunter22@localhost/b"}
    )
    assert "hunter22" not in f"{refusal.value} {environment!r} {environment}"


@pytest.mark.parametrize("spell", [str, quote, quote_plus, lambda text: json.dumps(text)[1:-1]])
def test_a_secret_is_redacted_however_it_is_spelled(spell):
    secret = 'pass "wörd"/1'
    assert Secrets({"CRM_TOKEN": secret}).redact(f"<{spell(secret)}>") == "<[redacted]>"


def test_a_secret_that_contains_another_is_redacted_whole():
    secrets = Secrets({"A_KEY": "12345678", "PGPASSWORD": "12345678-more"})
    assert secrets.redact("12345678-more") == "[redacted]"


def test_passwords_in_urls_are_redacted():
    secrets = Secrets({"A": "postgresql://a:long%40word1@localhost", "B": "redis://:cat@localhost"})
    assert secrets.redact("long@word1") == "[redacted]"
    assert secrets.redact("cat redis://:cat@localhost") == "cat redis://:[redacted]@localhost"


def test_ordinary_values_are_left_alone():
    secrets = Secrets({"KEYBOARD": "us-english", "MONKEY": "capuchin", "USE_TOKEN": "true"})
    assert secrets.redact("us-english capuchin true") == "us-english capuchin true"


def test_curly_quotes_are_not_taken_for_part_of_a_key(tmp_path):
    (path := tmp_path / ".env").write_text('# a = “b”\nA="“c”"\n', encoding="utf-8")
    assert Environment.load(tmp_path).variables["A"] == "“c”"
    path.write_text("PORT=1\n\nXAI_API_KEY = “xai-key”\n", encoding="utf-8")
    with pytest.raises(SetupError, match="line 3: use straight quotes"):
        Environment.load(tmp_path)
