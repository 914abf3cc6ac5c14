-- Run once, as a superuser, in the application's database. Adapt the grants on tables.
begin;

-- A fix can do whatever this role can, so let it own nothing and belong to no other role.
create role sql_fix login;
grant temporary on database :"DBNAME" to sql_fix; -- for the recipe's own functions
grant usage on schema public to sql_fix;
grant select, insert, update, delete on all tables in schema public to sql_fix;
grant usage on all sequences in schema public to sql_fix;

-- This role gets no right here. copy-schema gives it some in an empty copy.
create role sql_fix_preview login;

-- A name must mean the same table in the preview and in the run.
alter role sql_fix set search_path = public;
alter role sql_fix_preview set search_path = public;

commit;
