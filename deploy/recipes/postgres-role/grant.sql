\ir membership.sql

\if :login_exists
\else
	do $$ begin raise 'The database has no login that is named after your e-mail address.'; end $$;
\endif

-- The revert would take away what somebody meant to last.
\if :granted_elsewhere
	do $$ begin raise 'You have this role already, and not from Countersign.'; end $$;
\endif

-- If an earlier request granted it, this one only takes over the revert.
\if :granted_here
\else
	grant :"role" to :"login";
\endif
\echo :login has the role :role.
