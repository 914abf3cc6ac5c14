-- An error's words could quote a row, so only its code is printed.
\set VERBOSITY sqlstate
set statement_timeout = '2s';

-- A line break in a name would start an entry of its own in the menu.
select id || E'\t' || regexp_replace(name, '[[:cntrl:]]', ' ', 'g')
from erasure.customers
where strpos(lower(name), lower(:'query')) > 0 or id::text = :'query'
order by name, id
limit 25;
