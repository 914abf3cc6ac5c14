do $$ begin
	if current_database() <> 'sql_fix_preview' then
		raise 'The preview runs only in the empty copy. Give its service dbname=sql_fix_preview.';
	end if;
end $$;

\ir statements.sql

set statement_timeout = '8s';
begin read only;

-- A plan can be longer than its statement, and a preview that prints too much fails.
with plan as (
	select * from pg_temp.plans(convert_from(decode(:'fix', 'base64'), 'UTF8')) with ordinality as lines (line, number)
), measured as (
	select *, sum(octet_length(line) + 1) over (order by number) <= 48 * 1024 as fits from plan
)
select concat_ws(E'\n',
	string_agg(line, E'\n' order by number) filter (where fits),
	'Lines of the plan left out: ' || nullif(count(*) filter (where not fits), 0))
from measured;

rollback;
