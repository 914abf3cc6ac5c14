-- The fix comes from standard input. psql only ever holds it in base64, so no
-- line of it can be a command such as \! or end a quotation.
\set fix `base64`
set standard_conforming_strings = on;

-- Reports whether PostgreSQL finds several statements in a query, or null if the query
-- has a mistake. A cursor refuses several, and runs nothing until it is fetched from.
create function pg_temp.several(query text) returns boolean language plpgsql as $$
declare
	probe refcursor;
begin
	open probe for execute query;
	close probe;
	return false;
exception
	when invalid_cursor_definition then return true;
	when others then return null;
end $$;

-- Returns the plan of each statement of a fix, and fails unless all have one. That rules
-- out COMMIT, SET, DO and their like. Only PostgreSQL's own parser reads the text.
create function pg_temp.plans(fix text) returns setof text language plpgsql as $$
declare
	-- Once the options are closed, the text cannot add ANALYZE.
	explain constant text := 'explain (costs off) ';
	pieces constant text[] := string_to_array(fix, ';');
	statement text := '';
	number int := 1;
	line text;
begin
	for i in 1 .. cardinality(pieces) loop
		statement := statement || pieces[i];
		if i < cardinality(pieces) then
			-- A semicolon in a quotation or a comment lets no other statement follow.
			statement := statement || ';';
			continue when pg_temp.several(explain || statement || 'select') is not true;
		else
			-- The text may end with comments alone.
			exit when number > 1 and not pg_temp.several('select;' || statement);
		end if;
		return next format('Statement %s', number);
		-- This loop reads from a cursor too, so a second statement could not run here.
		for line in execute explain || statement loop
			return next '  ' || line;
		end loop;
		statement := '';
		number := number + 1;
	end loop;
exception
	when syntax_error then
		raise 'statement %: %. A fix can hold INSERT, UPDATE, DELETE, MERGE and SELECT, but no BEGIN or COMMIT.', number, sqlerrm;
	when others then
		raise 'statement %: %', number, sqlerrm;
end $$;
