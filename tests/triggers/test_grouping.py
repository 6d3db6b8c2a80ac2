"""Which alerts are repeats, and how a webhook's body reads."""

import json
from urllib.parse import urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.features.triggers.grouping import fingerprint
from grokdesk.features.triggers.webhook_body import FORM, MAX_CHARACTERS, readable

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("[FIRING:1] CPU at 91.5% on web01", "[FIRING:12] CPU at 100% on web01"),
        ("Down for 1 minute since Mon 31 Jan, 11:59 PM", "Down for 2 hours since Tue 1 Feb, 1 AM"),
        ("Slow at 2030-01-02T03:04:05Z: 900ms", "Slow at 2030-11-12T13:14:15.6+01:00: 1.2 s"),
        ("job a1b2c3d4-beef-4a1b-face-0123456789ab", "job 00000000-ab12-4000-8000-aaaaaaaaaaaa"),
        ("Pod api-7d9f8b6c5-xkqzp crashed", "Pod api-5c4b7f6d98-2m8tw crashed"),
        ("Commit deadbee broke 10.0.0.1", "Commit abc1234 broke 10.0.0.1"),
        ("Payment ch_3Nf8aK2eZvKY failed", "Payment ch_1Abq9LmmTT0x failed"),
        ("磁盘使用率91%超过阈值", "磁盘使用率97%超过阈值"),
        ("db-01: 12 errors (x3), attempt #2", "db-01: 1,400 errors (x17), attempt #3"),
        ("db-01 load=4.5 free:12GB disk-91%", "db-01 load=17 free:3.5GB disk-97.5%"),
        ("backup-2030-01-02 failed on 02-Jan-2030", "backup-2031-02-03 failed on 03-Feb-2031"),
        ("Job sync-28391040, request 8f3a2b", "Job sync-28391055, request 77c01e"),
        ("Pod fluentd-x7k2p restarted", "Pod fluentd-9qzwd restarted"),
        ("Refused 10.0.0.1:53211 at 03:04:05", "Refused 10.0.0.1:40022 at 13:14:15"),
        ("Lost the host 5 minutes ago", "Lost the host 12 minutes ago"),
        (json.dumps({"log": "api\n5 errors"}), json.dumps({"log": "api\n9 errors"})),
        ("<https://g.example/d?from=1893456000|Graph>", "<https://g.example/d?from=19|Graph>"),
    ],
)
def test_alerts_that_differ_in_figures_random_ids_and_times_are_repeats(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("[FIRING] CPU on web01", "[RESOLVED] CPU on web01"),
        ("CPU on web01", "CPU on db01"),
        ("[SEV3] Checkout is slow", "[SEV1] Checkout is slow"),
        ("P4: disk", "P1: disk"),
        ('{"priority": "3"}', '{"priority": "1"}'),
        ("🔴 checkout", "🟢 checkout"),
        ("Pod api-7d9f8b6c5-xkqzp crashed", "Pod billing-7d9f8b6c5-xkqzp crashed"),
        ("磁盘使用率91%超过阈值", "内存使用率91%超过阈值"),
        ("磁盘使用率91超过阈值", "内存使用率91超过阈值"),
        (json.dumps({"log": "exit 1\nTimeout"}), json.dumps({"log": "exit 1\nDenied"})),
    ],
)
def test_alerts_about_different_things_are_not(one, other):
    assert fingerprint(one) != fingerprint(other)


@pytest.mark.parametrize(
    "name",
    [
        *("db-0{}", "web0{}", "db0000{}", "db_{}", "eu-srv2{}", "db0{}a.example.com", "nyc3db{}"),
        *("kafka-{}", "web.{}", "us-east-{}a", "/dev/sda{}", "node {}", "s-{}", "i-0abc123de45{}"),
        *("10.0.0.{}", "10.0.{}.1:9100", "ip-10-0-1-{}", "2001:db8::{}", "fe80:0:0:0:0:0:0:{}"),
        *("OPS-{}", "OPS-2456{}", "INC001234{}", "#81{}", "ticket 81{}", "DEC-1{}", "mon0{}"),
        *("k8s0{}", "p1db0{}", "eu-db0{}b2", "db1234{}", "сервер-0{}", "order 81{}", "HTTP 50{}"),
        *("CVE-2026-100010{}", "port 44{}"),
    ],
)
def test_a_number_that_is_part_of_a_name_tells_alerts_apart(name):
    def alert(number, share):
        return fingerprint(f"FIRING: {name.format(number)} is at {share}%.")

    assert alert(4, 91) == alert(4, 97) != alert(5, 91)


def test_a_person_repeats_only_their_own_words():
    asked = fingerprint("Where is order 12?", "U1")
    assert asked == fingerprint("where is  order 12?", "U1")
    assert asked != fingerprint("Where is order 13?", "U1")
    assert asked != fingerprint("Where is order 12?", "U2")


@quick
@given(st.text(), st.integers(0), st.uuids(), st.datetimes())
def test_no_number_id_or_time_changes_a_fingerprint(text, number, uuid, when):
    assert fingerprint(f"{text} {number} {uuid} {when.isoformat()}") == fingerprint(text)


@pytest.mark.parametrize(
    ("body", "content_type", "expected"),
    [
        ('{\n "a": "caf\\u00e9"}', "application/json", '{"a": "café"}'),
        ("{broken", "application/json", "{broken"),
        ("job=a+b&state=n%C3%B6", FORM, "job: a b\nstate: nö"),
        (urlencode({"payload": '{"a": "b c"}'}), FORM, '{"a": "b c"}'),
        ('{"a":"x=1+2&y"}', FORM, '{"a": "x=1+2&y"}'),
        ("sum = 1+2", FORM, "sum = 1+2"),
        ("", "text/plain", "(no body)"),
    ],
)
def test_a_body_is_read_without_its_escapes(body, content_type, expected):
    assert readable(body, content_type, str) == expected


@pytest.mark.parametrize("filling", ["[", "9", "é", "\\ud800"])
def test_a_long_body_keeps_its_start_and_its_end(filling):
    text = readable(f"[[{filling * 100_000} the cause", "application/json", str)
    assert text.startswith("[[")
    assert text.endswith("the cause")
    assert len(text.encode().decode()) < MAX_CHARACTERS + 100
