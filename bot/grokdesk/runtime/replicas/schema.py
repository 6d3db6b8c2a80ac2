"""The queue's tables, and the trigger that gives every journaled request a job."""

from grokdesk.db.database import Database, Fenced

# 0.1.0 queued with procrastinate. Its jobs only named requests, so the journal holds them all.
_DROP_OLD_QUEUE = r"""
do $$ declare routine regprocedure; begin
    if to_regproc('defer_request') is null then return; end if;
    for routine in select oid from pg_proc where pronamespace = current_schema()::regnamespace
        and (proname like 'procrastinate\_%' or proname in ('defer_request', 'defer_new_request'))
    loop
        execute format('drop function %s cascade', routine);
    end loop;
    drop table procrastinate_events, procrastinate_periodic_defers, procrastinate_jobs,
        procrastinate_workers;
    drop type procrastinate_job_event_type, procrastinate_job_status, procrastinate_job_to_defer_v1;
end $$
"""

# A trigger, so that no writer of the journal can forget the job, not even the command line.
_CREATE = f"""
create table replicas (id text primary key, beat_at timestamptz not null);
create table queue (
    id bigint generated always as identity primary key,
    key text collate "C" not null,
    lane text collate "C",  -- the thread, whose jobs run one at a time, in order
    due_at double precision not null,
    aside_until double precision not null default 0,  -- left for another replica
    replica text,  -- which holds it
    epoch bigint not null default 0  -- how often it was taken back
);
create index queue_waiting on queue (due_at, id) where replica is null;
create index queue_by_lane on queue (lane, id) where lane is not null;
create unique index queue_running on queue (lane) where replica is not null and lane is not null;

create function enqueue(request requests) returns void language sql as $$
    insert into queue (key, lane, due_at) values (
        request.key,
        case when request.due_at = 0 and request.turn <> '' then request.place end,
        request.due_at
    )
$$;
create function enqueue_new() returns trigger language plpgsql as $$
    begin perform enqueue(new); return null; end
$$;
create trigger requests_are_queued after insert on requests
    for each row when (new.body is not null) execute function enqueue_new();
select enqueue(requests) from requests where body is not null order by id;

create function is_held(job bigint, held_epoch bigint) returns boolean language plpgsql
set enable_seqscan = off as $$
    begin return exists (select from queue where id = job and epoch = held_epoch); end
$$;
create function fence(job bigint, held_epoch bigint) returns void language plpgsql as $$
    begin if not is_held(job, held_epoch) then raise sqlstate '{Fenced.sqlstate}'; end if; end
$$
"""


def create_queue(db: Database) -> None:
    """A migration step. SQLite needs no queue beside the journal."""
    if db.is_shared:
        db.execute_script(_DROP_OLD_QUEUE)
        db.execute_script(_CREATE)
