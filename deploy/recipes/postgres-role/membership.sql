-- Finds out whether :login exists, and who gave it :role. Names are compared as
-- text, since PostgreSQL would cut a long one short, and could so reach another login.
set statement_timeout = '30s';
select count(login.oid) = 1 as login_exists,
       count(*) filter (where grantor = current_user::regrole) > 0 as granted_here,
       count(*) filter (where grantor <> current_user::regrole or login.rolsuper) > 0 as granted_elsewhere
from pg_roles login
left join pg_auth_members on member = login.oid and roleid = to_regrole(quote_ident(:'role'))
where login.rolname::text = :'login' \gset
