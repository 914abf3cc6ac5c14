package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// shopExtras are what a real schema has, and a hostile text could use.
const shopExtras = `
create function email_of(bigint) returns text stable security definer language sql as 'select email from customers where id = $1';
create function mislabelled(bigint) returns text immutable security definer language sql as 'select email from customers where id = $1';
create function wipe() returns int security definer language sql as 'insert into customers values (1, ''wiped'') returning 1';
create function wipe_quietly() returns int immutable language plpgsql as 'begin return wipe(); end';
create table slow (seconds int);
create function linger() returns trigger language plpgsql as 'begin perform pg_sleep(new.seconds); return null; end';
create constraint trigger linger after insert on slow initially deferred for each row execute function linger();
create extension file_fdw;
create server files foreign data wrapper file_fdw;
create foreign table imported (line text) server files options (program 'echo bakery@example.com');
`

func fixShop(t *testing.T) *shop {
	t.Helper()
	db := newShop(t, "postgres-fix", "sql_fix", "sql_fix_preview")
	db.sql(shopExtras + "grant all on slow, imported to sql_fix; create table payroll (salary int); analyze")
	db.asSuperuser(recipes+"/postgres-fix/copy-schema", "shop")
	return db
}

// fixStep starts one of the recipe's steps, without a server in between.
func (db *shop) fixStep(service, text string, args ...string) *exec.Cmd {
	cmd := exec.Command(recipes+"/run-psql", args...)
	cmd.Env, cmd.Stdin = []string{db.server.Path(), "PGSERVICEFILE=" + db.serviceFile, "PGSERVICE=" + service}, strings.NewReader(text)
	return cmd
}

func (db *shop) explain(text string) (printed, error) {
	out, err := db.fixStep("sql_fix_preview", text, "--file="+recipes+"/postgres-fix/explain.sql").CombinedOutput()
	return printed(out), err
}

func (db *shop) apply(text, limit string) (printed, error) {
	out, err := db.fixStep("sql_fix", text, "--file="+recipes+"/postgres-fix/apply.sql", "--set=time_limit="+limit).CombinedOutput()
	return printed(out), err
}

func TestRecipeScriptsForASQLFix(t *testing.T) {
	t.Parallel()
	db := fixShop(t)
	const update = "update orders set total = 0"
	untouched := func() {
		t.Helper()
		db.want("select sum(total), (select count(*) from customers), (select count(*) from slow) from orders", "60|3|0")
	}

	t.Run("both steps refuse what has no plan", func(t *testing.T) {
		marker := filepath.Join(t.TempDir(), "ran")
		for text, cause := range map[string]string{
			"begin; " + update + "; commit":             `statement 1: syntax error at or near "begin"`,
			update + "; commit; " + update:              `statement 2: syntax error at or near "commit"`,
			update + "; rollback; " + update:            `"rollback"`,
			update + ";\n\\! touch " + marker + "\n":    `"\"`,
			"\\.\n\\! touch " + marker + "\n":           `"\"`,
			"select :'PORT', `touch " + marker + "`":    `":"`,
			"analyze " + update:                         `"analyze"`,
			"(analyze) " + update:                       `"analyze"`,
			", analyze) " + update:                      `","`,
			"set statement_timeout = 0; " + update:      `"set"`,
			"set role postgres; " + update:              `"set"`,
			"do $$ begin " + update + "; end $$":        `"do"`,
			"alter role sql_fix password 'mine'":        `"alter"`,
			"copy customers to stdout":                  `"copy"`,
			"select 1'); " + update + "; --":            "unterminated quoted string",
			"-- nothing":                                "syntax error at end of input",
			update + "; update orders set nothing = 1;": `statement 2: column "nothing"`,
			"select salary from payroll":                "permission denied for table payroll",
		} {
			preview, previewErr := db.explain(text)
			run, runErr := db.apply(text, "30s")
			if previewErr == nil || runErr == nil || !strings.Contains(preview.String(), cause) || !strings.Contains(run.String(), cause) {
				t.Errorf("%q should be refused with %s.\npreview: %v %s\nrun: %v %s", text, cause, previewErr, preview, runErr, run)
			}
		}
		if _, err := os.Stat(marker); err == nil {
			t.Error("a shell ran")
		}
		untouched()
	})

	t.Run("no preview depends on a row, or writes one", func(t *testing.T) {
		const table = "table_to_xml('customers', true, false, '')::text"
		texts := []string{
			update,
			"select 1; select email from customers",
			"select (select email from customers limit 1)::int",
			"select from orders where total = " + table + "::int",
			"select from orders where total = query_to_xml('table customers', true, false, '')::text::int",
			"select from orders where total = table_to_xml('imported', true, false, '')::text::int",
			"select from orders where total = 1 / strpos(" + table + ", 'bakery@')",
			"select from orders where total = email_of(4521)::int",
			"select from orders where ship_to = mislabelled(4521)",
			"select from customers where id > 4522",
			"select wipe()",
			"select wipe_quietly()",
			"with gone as (delete from orders returning *) select * from gone",
		}
		// Beside the real rows, a plain EXPLAIN does give them away.
		_, err := db.session("sql_fix").Exec(t.Context(), "explain "+texts[3])
		wantText(t, printed(fmt.Sprint(err)), "bakery@example.com")

		previews := func() (all []printed) {
			for _, text := range texts {
				out, _ := db.explain(text)
				wantAbsent(t, out, "@example.com", "cost=")
				all = append(all, out)
			}
			return all
		}
		before := previews()
		untouched()
		wantText(t, before[0], "Statement 1\n  Update on orders")
		wantText(t, before[11], "read-only transaction")
		db.sql("update customers set email = 'x' || id; insert into customers select i, i from generate_series(5000, 9000) i; analyze")
		for i, after := range previews() {
			if after != before[i] {
				t.Errorf("other rows change the preview of %q from\n%s\nto\n%s", texts[i], before[i], after)
			}
		}
		db.sql("delete from customers where id >= 5000")
		misplaced, _ := db.fixStep("sql_fix", update, "--file="+recipes+"/postgres-fix/explain.sql").CombinedOutput()
		wantText(t, printed(misplaced), "only in the empty copy")
		if _, err := db.session("sql_fix_preview").Exec(t.Context(), "table customers"); err == nil {
			t.Error("the preview's role can read the real database")
		}
	})

	t.Run("a run that fails leaves nothing", func(t *testing.T) {
		const timeout, lift = "statement timeout", "select set_config('statement_timeout', '0', false); "
		for text, cause := range map[string]string{
			"update orders set total = -1":                  "violates check constraint",
			"select set_config('role', 'postgres', false)":  "permission denied to set role",
			"select query_to_xml('commit', true, true, '')": "ERROR",
			lift + "select pg_sleep(60)":                    timeout,
			lift + "insert into slow values (60)":           timeout,
		} {
			limit := "30s" // which a slow machine does not reach before the real cause
			if cause == timeout {
				limit = "1s"
			}
			if out, err := db.apply(update+"; "+text, limit); err == nil || !strings.Contains(out.String(), cause) {
				t.Errorf("%q should fail with %q: %v\n%s", text, cause, err, out)
			}
		}
		untouched()

		// This cursor's query would fail the commit, if it ran there.
		out, err := db.apply("declare late cursor with hold for select 1 / (total - total) from orders", "30s")
		check(t, err)
		wantText(t, out, "No row was changed.")
	})

	t.Run("a lost connection is no verdict", func(t *testing.T) {
		lost := db.fixStep("sql_fix", "select pg_terminate_backend(pg_backend_pid())", "--file="+recipes+"/postgres-fix/apply.sql", "--set=time_limit=30s")
		never := db.fixStep("missing", update, "--file="+recipes+"/postgres-fix/apply.sql", "--set=time_limit=30s")
		_, _ = lost.Run(), never.Run()
		if lost.ProcessState.Exited() || never.ProcessState.ExitCode() != 1 {
			t.Errorf("a lost connection ends with %v, and a refused one with %v", lost.ProcessState, never.ProcessState)
		}
	})

	t.Run("the text arrives as it is", func(t *testing.T) {
		const value = "Zoë 東京 🥐 \"; $$ :fix :'fix' `id` %s \\n\t\n\\.\n\\! id\n\\"
		text := "-- first; then\nupdate customers set name = $q$" + value + "$q$ /* ; */ where id = 4521;\n" +
			"update customers c set address = '" + strings.ReplaceAll(value, "'", "''") + "' -- not yet;\n where c.id = 4521;\n" +
			"select c.id -- nor here;\n from customers c; -- done; really\n"
		preview, err := db.explain(text)
		check(t, err)
		wantText(t, preview, "Statement 3")
		wantAbsent(t, preview, "Statement 4")
		out, err := db.apply(text, "30s")
		check(t, err)
		wantText(t, out, "customers: 0 inserted, 2 updated, 0 deleted")
		db.want("select name || address from customers where id = 4521", value+value)
	})
}
