-- This output goes to Slack. An error's words could quote a row, so only its code is printed.
\set VERBOSITY sqlstate
set client_min_messages = error;
set statement_timeout = '30s';

select erasure.erase(:'customer') as erased \gset
\if :erased
	\echo Customer :customer is erased.
\else
	\set VERBOSITY terse
	do $$ begin raise 'There is no such customer.'; end $$;
\endif
