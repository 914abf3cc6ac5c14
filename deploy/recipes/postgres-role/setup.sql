-- Run once, as a superuser, in the application's database. Adapt the grants on tables.
begin;

-- Let neither role own or create anything: a function or a view would outlast the grant.
create role timed_reader;
create role timed_writer;
grant usage on schema public to timed_reader, timed_writer;
grant select on all tables in schema public to timed_reader;
grant select, insert, update, delete on all tables in schema public to timed_writer;
grant usage on all sequences in schema public to timed_writer;

create role role_granter login;
grant timed_reader, timed_writer to role_granter with admin option;
grant pg_signal_backend to role_granter;

commit;
