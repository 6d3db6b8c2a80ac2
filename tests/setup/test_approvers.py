import json


async def test_doctor_reports_a_rule_that_nobody_can_satisfy(grokdesk, slack, tmp_path):
    rule = {"enabled": True, "approval": {"by": ["@finance"]}}
    (tmp_path / "manifest.json").write_text(json.dumps({"actions": {"send_team_message": rule}}))
    finance = slack.add_group("finance", [slack.add_user("gus", guest=True)])

    result = await grokdesk("doctor")
    assert result.exit_code == 1
    assert "actions.send_team_message.approval: Nobody can approve" in result.output

    finance.members.add(slack.add_user("lee").id)
    result = await grokdesk("doctor")
    assert result.exit_code == 0, result.output
    assert "their own calls are refused" in result.output
