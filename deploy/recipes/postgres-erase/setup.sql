-- Run once, as a superuser, in the application's database. The view and the function are
-- all that the recipe knows of your tables. These are for a sample, so adapt them:
--
--     customers (id, name, email, address)    orders (customer_id, ship_to)
begin;
create schema erasure;

-- The menu shows the name. Approvers see the details, and a change in them stops the request.
create view erasure.customers as
select id, name,
       format(E'E-mail: %s\nAddress: %s\nOrders, which are kept without their address: %s',
              email, address, (select count(*) from public.orders where customer_id = customers.id)) as details
from public.customers;

-- Reports whether there was such a customer.
create function erasure.erase(customer bigint) returns boolean
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
	update public.orders set customer_id = null, ship_to = null where customer_id = customer;
	delete from public.customers where id = customer;
	return found;
end $$;
revoke all on function erasure.erase from public;

create role erasure_reader login;
create role eraser login;
grant usage on schema erasure to erasure_reader, eraser;
grant select on erasure.customers to erasure_reader;
grant execute on function erasure.erase to eraser;

commit;
