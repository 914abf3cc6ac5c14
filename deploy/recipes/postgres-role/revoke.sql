\ir membership.sql

\if :granted_here
	revoke :"role" from :"login";
\endif

-- A session keeps a role that it took with SET ROLE, and a running statement its
-- rights. Nothing shows which sessions those are, so all of the login's are ended.
-- This comes after the revocation has committed, so that no new one can take the role.
select set_config('recipe.login', :'login', false) \gset
do $$
declare
	starting int[];
	sessions int[];
begin
	-- A session can take a role as it starts, and then stall before it is listed under its
	-- login. Until then it holds this lock. Whoever still does after two seconds is ended too.
	for try in 0 .. 20 loop
		starting := array(
			select pid from pg_locks
			where classid = 'pg_database'::regclass and mode = 'RowExclusiveLock' and (try = 0 or pid = any (starting)));
		exit when starting = '{}';
		perform pg_sleep(0.1);
	end loop;

	sessions := starting || array(select pid from pg_stat_activity where usename::text = current_setting('recipe.login'));
	-- One that has just ended by itself gives false as well. The next try then succeeds.
	if not (select bool_and(pg_terminate_backend(pid, 5000)) from unnest(sessions) pid) then
		raise 'The role is revoked, but a session may not have ended yet.';
	end if;
end $$;
