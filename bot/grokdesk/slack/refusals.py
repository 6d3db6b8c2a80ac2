"""Explains the error codes with which Slack refuses a stream or a status."""

_PLAN = "this workspace's plan or settings do not allow agent features"
_NOT_AN_AGENT = "the Slack app is not an agent; update it from `grokdesk slack-manifest`"
_PLACE = "Slack does not offer it in this kind of conversation"
_GONE = "the thread or its channel is gone, or the bot is not in it"
_CONTENT = "Slack does not accept this content in a stream"

_MEANINGS = {
    **dict.fromkeys(("feature_disabled", "feature_not_enabled", "paid_only"), _PLAN),
    **dict.fromkeys(("not_authorized", "not_allowed_token_type", "no_permission"), _NOT_AN_AGENT),
    **dict.fromkeys(
        ("channel_type_not_supported", "method_not_supported_for_channel_type"), _PLACE
    ),
    **dict.fromkeys(("invalid_thread_ts", "thread_not_found", "message_not_found"), _GONE),
    **dict.fromkeys(("channel_not_found", "not_in_channel", "is_archived"), _GONE),
    **dict.fromkeys(("invalid_blocks", "invalid_chunks", "msg_too_long"), _CONTENT),
    "missing_scope": "the Slack app lacks the scope, as it does when it has no agent_view",
    "messages_tab_disabled": "the Slack app's Messages tab is switched off",
    "message_not_in_streaming_state": "Slack ended the stream before the answer was complete",
    "restricted_action": "the workspace's or the channel's settings forbid it",
    "unknown_method": "this Slack does not have the method",
}


def meaning(code: str) -> str:
    family = "restricted_action" if code.startswith("restricted_action") else code
    return _MEANINGS.get(family, "see this code on the method's page at docs.slack.dev")
