"""Writes and reads mrkdwn, Slack's own markup."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from html import escape as escape_html
from urllib.parse import quote

from grokdesk.slack.markdown import encodable

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_WEB_URL = re.compile(r"https?://\S", re.IGNORECASE)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?://)?", re.IGNORECASE)
_USER = re.compile(r"<@([A-Z0-9]+)(?:\|[^<>]*)?>")
_CHANNEL = re.compile(r"<#([A-Z0-9]+)(?:\|[^<>]*)?>")

# Any other run of tag characters after a black flag could spell out a hidden message.
_REGIONAL_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
]
_KEYCAP = r"[0-9#*]\ufe0f\u20e3"
_FLAG_KEYCAP_OR_UNUSUAL = re.compile("|".join([*_REGIONAL_FLAGS, _KEYCAP, r"[^\t\n -~]"]))
_JOINERS = "\u200c\u200d"
_SELECTOR = re.compile(r"[\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_BLANK = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u2065\u3164\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def escape(text: str) -> str:
    """Keep text from being read as a mention or a link."""
    return escape_html(encodable(text), quote=False)


def link(url: str, label: str) -> str:
    """A link to a web page. Any other kind of URL gives the label alone."""
    url = encodable(url).strip()
    if not _WEB_URL.match(url):
        return escape(label)
    target = escape(quote(url, safe="%/:?#[]@!$&'()*+,;="))
    label = escape(" ".join(label.split()))
    return f"<{target}|{label}>" if label else f"<{target}>"


def safe_name(name: str) -> str:
    """People choose names, so one must not be able to end its brackets and begin others."""
    return re.sub(r"[\s\[\]<>]+", " ", name).strip()


def mentioned(text: str) -> tuple[set[str], set[str]]:
    """The ids of the users and of the channels that a message mentions."""
    return set(_USER.findall(text)), set(_CHANNEL.findall(text))


def plain(text: str, names: Mapping[str, str]) -> str:
    """A Slack message as the model should read it. `names` maps ids to names."""
    readable = _TOKEN.sub(lambda token: _readable(token[1], token[2] or "", names), text)
    return readable.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _readable(target: str, label: str, names: Mapping[str, str]) -> str:
    """One `<target|label>` in words, with its entities still escaped."""
    sigil, key = target[0], target[1:]
    if sigil in "@#":
        name = escape(names.get(key, "")) or label
        return f"{sigil}{name} (<{target}>)" if name else f"<{target}>"
    if sigil == "!":
        if key in ("here", "channel", "everyone", "group"):
            return f"@{key}"
        return label or f"<{target}>"
    scheme = _SCHEME.match(target)
    if not scheme:
        return f"<{target}|{label}>" if label else f"<{target}>"
    bare = target[scheme.end() :]
    if label and _is_auto_link(scheme[0].lower(), bare, label):
        return label
    if label and label.rstrip("/") not in (target.rstrip("/"), bare.rstrip("/")):
        return f"[{label}]({target})"
    return bare if scheme[0] == "mailto:" and not label else target


def _is_auto_link(scheme: str, bare: str, label: str) -> bool:
    """Whether Slack made the link, from a typed name such as `main.py`, an address or a number."""
    if scheme == "tel:":
        digits = re.sub(r"[\s().+-]", "", label)
        return digits.isdigit() and re.sub(r"\D", "", bare).endswith(digits)
    host, slash, path = label.partition("/")
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    spellings = {each.rstrip("/").lower() for each in (label, host + slash + path)}
    return scheme in ("http://", "mailto:") and bare.rstrip("/").lower() in spellings


def visible(text: str) -> str:
    """Spell out the characters that hide or reorder text, so an approver sees everything."""
    return _FLAG_KEYCAP_OR_UNUSUAL.sub(_spelled_out_if_hidden, text)


def _spelled_out_if_hidden(match: re.Match[str]) -> str:
    found = match[0]
    if len(found) > 1 or not _is_hidden(found):
        return found
    # One joiner or selector shapes the emoji or letter before it; a run of them can hide data.
    before = match.string[max(match.start() - 2, 0) : match.start()]
    if found in _JOINERS:
        before = before.removesuffix("\ufe0f")
    shapes = found in _JOINERS or _SELECTOR.match(found)
    if shapes and not before[-1:].isascii() and not _is_hidden(before[-1]):
        return found
    return f"\\u{ord(found):04x}" if ord(found) <= 0xFFFF else f"\\U{ord(found):08x}"


def _is_hidden(character: str) -> bool:
    return unicodedata.category(character) in _HIDDEN_CATEGORIES or bool(
        _SELECTOR.match(character) or _BLANK.match(character)
    )
