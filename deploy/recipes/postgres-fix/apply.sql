\ir statements.sql

-- Inside a function, a text can neither commit nor roll back.
create function pg_temp.apply(fix text) returns void language plpgsql as $$
begin
	perform pg_temp.plans(fix);
	execute fix;
	-- Deferred triggers would otherwise run at the commit, which has no time limit.
	set constraints all immediate;
end $$;

-- The clock starts with the call, and changing the setting within it does not stop the clock.
set statement_timeout = :'time_limit';
set lock_timeout = '5s';
begin;
select pg_temp.apply(convert_from(decode(:'fix', 'base64'), 'UTF8')) \gset
-- A cursor WITH HOLD would run at the commit too.
close all;

select coalesce(string_agg(format('%s: %s inserted, %s updated, %s deleted', relid::regclass, n_tup_ins, n_tup_upd, n_tup_del),
	E'\n' order by schemaname, relname), 'No row was changed.') as changes
from pg_catalog.pg_stat_xact_user_tables where n_tup_ins + n_tup_upd + n_tup_del > 0 \gset
commit;
\echo :changes
