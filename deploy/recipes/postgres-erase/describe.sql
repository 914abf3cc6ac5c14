set statement_timeout = '8s';

select format(E'Customer %s: %s\n%s', id, regexp_replace(name, '[[:cntrl:]]', ' ', 'g'), details)
from erasure.customers where id = :'customer';

select :ROW_COUNT <> 1 as missing \gset
\if :missing
	do $$ begin raise 'There is no such customer.'; end $$;
\endif
