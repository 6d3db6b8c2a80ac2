"""Asks PostgreSQL what a role could do besides reading the listed tables.

A read-only transaction still lets a query read files, change its role, and run any SQL through
query_to_xml. Only the role's own rights hold against all of that.
"""

# Each row is a statement that takes one such right away.
EXCESS_RIGHTS = """
with roles as (  -- all that set_config('role', ...) could become
    select * from pg_roles where pg_has_role(session_user, oid, 'member')
), schemas as (
    select oid from pg_namespace where nspname !~ '^pg_' and nspname <> 'information_schema'
), relations as (
    select c.*, %(tables)s::text[] is null or exists (
        select from unnest(%(tables)s::text[]) name where to_regclass(name) = c.oid
    ) as listed
    from pg_class c where relkind in ('r', 'p', 'v', 'm', 'f')
), harmless_extensions as (
    select e.oid from pg_extension e
    join pg_available_extension_versions v on (v.name, v.version) = (e.extname, e.extversion)
    where v.trusted
), risky_functions as (
    select p.oid from pg_proc p join pg_language l on l.oid = p.prolang
    where p.prorettype not in ('trigger'::regtype, 'event_trigger'::regtype) and (
        p.prosecdef
        or p.pronamespace = 'pg_catalog'::regnamespace and exists (  -- closed by default
            select from pg_init_privs i
            where (i.classoid, i.objoid) = ('pg_proc'::regclass, p.oid)
            and not exists (select from aclexplode(i.initprivs) where grantee = 0)
        )
        or p.pronamespace in (select oid from schemas)  -- such as dblink
        and p.provolatile = 'v' and not l.lanpltrusted
        and 'internal'::regtype <> all (p.proargtypes::oid[]) and not exists (
            select from pg_depend d where (d.classid, d.objid) = ('pg_proc'::regclass, p.oid)
            and d.deptype = 'e' and d.refobjid in (select oid from harmless_extensions)
        )
    )
), fixes (rank, fix) as (
    select 1, case when rolname = session_user
        then format('ALTER ROLE %%I NOSUPERUSER NOCREATEROLE NOREPLICATION', rolname)
        else format('REVOKE %%I FROM %%I', rolname, session_user) end
    from roles where rolsuper or rolcreaterole or rolreplication
        or rolname ~ '^pg_' and rolname <> 'pg_database_owner'
        and (rolname <> 'pg_read_all_data' or %(tables)s::text[] is not null)
    union
    select 2, format('REVOKE INSERT, UPDATE, DELETE, TRUNCATE ON %%s FROM %%I, PUBLIC',
        c.oid::regclass, r.rolname)
    from relations c, roles r where c.relnamespace in (select oid from schemas) and (
        has_any_column_privilege(r.oid, c.oid, 'insert, update')
        or has_table_privilege(r.oid, c.oid, 'delete, truncate')
    )
    union
    select 2, format('REVOKE SELECT ON %%s FROM %%I, PUBLIC', c.oid::regclass, r.rolname)
    from relations c, roles r where not c.listed and (
        c.relnamespace in (select oid from schemas)
        or c.relnamespace = 'pg_catalog'::regnamespace
        and c.relname in ('pg_authid', 'pg_shadow', 'pg_statistic', 'pg_largeobject')
    ) and has_any_column_privilege(r.oid, c.oid, 'select')
    union
    select 2, format('REVOKE EXECUTE ON ROUTINE %%s FROM %%I, PUBLIC',
        f.oid::regprocedure, r.rolname)
    from risky_functions f, roles r where has_function_privilege(r.oid, f.oid, 'execute')
)
select fix from fixes where rank = (select min(rank) from fixes)
order by strpos(fix, session_user) = 0, fix limit 5
"""
