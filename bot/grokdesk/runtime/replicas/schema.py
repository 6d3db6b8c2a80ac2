"""procrastinate's tables, and the trigger that gives every journaled request a job."""

from procrastinate import PsycopgConnector
from procrastinate.schema import SchemaManager

DUE = "due"  # the queue that replicas take from
LATER = "later"  # where a job waits for its time, by the bot's clock

# A trigger, so that no writer of the journal can forget the job, not even the command line.
# procrastinate holds a job back behind any older one with its lock, even one that is not yet
# due, so only what is due at once may have its thread as the lock.
_DEFERRAL = f"""
create function defer_request(key text, place text, turn text, due_at double precision)
returns bigint[] language sql as $$
    select procrastinate_defer_jobs_v1(array[row(
        case when due_at = 0 then '{DUE}' else '{LATER}' end,
        'request',
        0,
        case when due_at = 0 and turn <> '' then 'thread:' || place else 'request:' || key end,
        null,
        jsonb_build_object('key', key),
        to_timestamp(nullif(due_at, 0))
    )::procrastinate_job_to_defer_v1])
$$;

create function defer_new_request() returns trigger language plpgsql as $$
begin
    perform defer_request(new.key, new.place, new.turn, new.due_at);
    return null;
end
$$;

create trigger requests_get_jobs after insert on requests
    for each row when (new.body is not null) execute function defer_new_request();
"""


async def install(connector: PsycopgConnector) -> None:
    async with connector.pool.connection() as connection, connection.transaction():
        # Replicas that start together take turns.
        await connection.execute("select pg_advisory_xact_lock(hashtext('grokdesk queue'))")
        found = await connection.execute("select 1 where to_regproc('defer_request') is not null")
        if not await found.fetchone():
            await connection.execute(SchemaManager.get_schema())
            await connection.execute(_DEFERRAL)
