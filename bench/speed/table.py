"""Every row, by the name that `--only` takes."""

from functools import partial

from bench.speed import (
    command_line,
    commands,
    company,
    controls,
    files,
    footprint,
    growth,
    heavy_files,
    latency,
    long_work,
    servers,
    throughput,
    unasked,
)
from bench.speed.result import Row, on_both_databases

ROWS = {
    "first-text": Row(
        "Mention to first visible text", "at most 1.10 x the floor of 330 ms", latency.first_text
    ),
    "ack": Row("Acknowledgement at 200 events/s", "p99 under 100 ms", latency.acknowledgement),
    "burst": Row(
        "100 mentions at once from 20 people in 20 channels, under the shipped limits",
        "all complete in under 8 s, no 429",
        latency.burst,
    ),
    "burst-postgres": Row(
        "The same, PostgreSQL 2 ms away",
        "all complete in under 8 s, no 429",
        partial(latency.burst, postgres=True),
        has_baseline=False,
    ),
    "turns": Row(
        "Turns a second on SQLite",
        f"at least {throughput.MIN_ON_SQLITE}",
        partial(throughput.turns_a_second, postgres=False),
        has_baseline=False,
    ),
    "turns-postgres": Row(
        "Turns a second, PostgreSQL 2 ms away",
        f"at least {throughput.MIN_ON_POSTGRES}",
        partial(throughput.turns_a_second, postgres=True),
        has_baseline=False,
    ),
    "turns-replicas": Row(
        "The same with two replicas",
        f"{throughput.MIN_GAIN} x one replica, given {throughput.CORES_FOR_TWO} cores; "
        f"else at least {throughput.MIN_ON_POSTGRES}",
        throughput.two_replicas,
        has_baseline=False,
    ),
    **on_both_databases(
        "long-answers",
        "30 answers of 20 s at once",
        "all see first words in 3 s, no 429",
        latency.long_answers,
    ),
    **on_both_databases(
        "names",
        "20,000 channels, just after a restart: a card for #name, and a name that does not exist",
        "under 3 s, and under 5 s",
        company.names,
    ),
    **on_both_databases(
        "newcomers",
        "200 people who have never asked before write to it directly at once",
        "all complete in under 10 s, no 429",
        company.newcomers,
    ),
    "in-flight": Row("500 answers of 100 words in flight", "under 150 MB", footprint.in_flight),
    "hour": Row(
        "An hour's worth of turns (3,600)",
        f"flat: under {footprint.FLAT_MB} MB more",
        footprint.an_hour,
        has_baseline=False,
    ),
    "chain": Row(
        "Turn 200 of a stored chain",
        "within 1.2 x of turn 2",
        growth.long_chain,
        has_baseline=False,
    ),
    "database": Row(
        "A database of 1,000,000 turns",
        "within 1.2 x of an empty one",
        growth.large_database,
        has_baseline=False,
    ),
    "long-answer": Row(
        "A 32,000-chunk answer",
        "CPU time and memory linear",
        footprint.long_answer,
        has_baseline=False,
    ),
    "heavy-files": Row(
        "Others' answers during a PDF of 12,000 rows and a workbook of 50,000",
        "none 250 ms later",
        heavy_files.bystanders,
        has_baseline=False,
    ),
    "commands": Row(
        "Commands, Home and a click, with 1,000,000 turns and 10,000 schedules, cards and reports",
        "each under 300 ms; the CLI under 1 s",
        commands.commands,
        has_baseline=False,
    ),
    **on_both_databases(
        "schedules",
        "Questions while 10,000 schedules fall due",
        "under 300 ms, none lost, no 429",
        commands.schedules,
    ),
    **on_both_databases(
        "forget",
        "Others' answers while 5,600 of 280,000 turns are forgotten",
        "none 250 ms later",
        long_work.forgetting,
    ),
    "backup": Row(
        "Others' answers during a backup", "none 250 ms later", long_work.backup, has_baseline=False
    ),
    **{
        name: Row(
            f"500 {kind} alerts in a minute, under the shipped limits",
            f"first run in 1 s; at most {unasked.MAX_RUNS} runs, one notice; first text 1.10 x",
            partial(unasked.storm, alike=kind == "alike"),
            has_baseline=False,
        )
        for name, kind in (("storm", "alike"), ("storm-distinct", "distinct"))
    },
    **on_both_databases(
        "webhooks", "Acknowledging 20 webhooks a second", "p99 under 100 ms", unasked.webhooks
    ),
    "playbooks": Row(
        "First text with 100 playbooks",
        "at most 1.10 x the floor",
        unasked.playbooks,
        has_baseline=False,
    ),
    "tools": Row(
        "First text, and the prompt's size, with 500 tools from five MCP servers",
        "at most 1.10 x the floor, and 1.2 x the size with none",
        servers.many_tools,
        has_baseline=False,
    ),
    "accounts": Row(
        f"{servers.PEOPLE:,} connected people each make a call, {servers.AT_ONCE} at a time",
        f"at most {servers.MAX_CONNECTIONS} open connections",
        servers.many_people,
        has_baseline=False,
    ),
    "research": Row(
        "Research's own time, from Approve to the report",
        "under 2 s",
        unasked.research_overhead,
        has_baseline=False,
    ),
    **{
        name: feature.row
        for name, feature in (files.FEATURES | controls.FEATURES | command_line.FEATURES).items()
    },
    "idle": Row("Idle", "under 0.5% of a core", footprint.idle),
    "idle-memory": Row("Memory when idle", "under 120 MB", footprint.idle_memory),
    "start-up": Row("Start-up", "under 1.5 s", footprint.start_up, has_baseline=False),
}
