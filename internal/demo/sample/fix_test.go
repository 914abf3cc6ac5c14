package sample

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

func TestAFixRunsAndItsPreviewDoesNot(t *testing.T) {
	const fix = `-- a comment; with a semicolon
		update accounts set name = 'Zoë; "Z"', daily_limit = 5 where id = 4521;
		insert into accounts values (9, (select name from accounts where id = 4522), 0, 1);
		delete from accounts where id > 4521;
		select name from accounts; -- the end`
	dir := create(t)
	before := read(t, dir)
	const want = "Tried on an empty table, it:\nupdates accounts.name\nupdates accounts.daily_limit\ninserts accounts\ndeletes accounts"
	for _, where := range []string{dir, t.TempDir()} { // it says the same without any data
		if said, err := Run(where, "preview-sql", fix); said != want || err != nil || !reflect.DeepEqual(read(t, dir), before) {
			t.Errorf("the preview said %q (%v), and left %+v", said, err, read(t, dir))
		}
	}
	said, err := Run(dir, "run-sql", fix)
	if got := read(t, dir).Accounts; err != nil || !strings.Contains(said, "9 rows") ||
		!reflect.DeepEqual(got, []Account{{"9", "Sample Florist", 0, 1}, {"4521", `Zoë; "Z"`, 3, 5}}) {
		t.Errorf("the fix said %q (%v), and left %+v", said, err, got)
	}
}

func TestARefusedFixChangesNothing(t *testing.T) {
	dir := create(t)
	before, other := read(t, dir), filepath.Join(dir, "other.db")
	refused := func(command, rest, want string) {
		t.Helper()
		said, err := Run(dir, command, "update accounts set invoices = 99; "+rest)
		if files, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), want) || len(files) != 1 || !reflect.DeepEqual(read(t, dir), before) {
			t.Errorf("%s of %q said %q (%v), and left %v with %+v", command, rest, said, err, files, read(t, dir))
		}
	}
	for rest, want := range map[string]string{
		"commit": "can hold only", "end; begin": "can hold only", "savepoint s": "can hold only",
		"attach '" + other + "' as other": "can hold only", "vacuum into '" + other + "'": "cannot VACUUM",
		"pragma temp_store = file": "can hold only", "drop table accounts": "can hold only", "select * from sqlite_schema": "can hold only",
		"with recursive n(i) as (select 1 union all select i from n) select max(i) from n": "can hold only",
		"select load_extension('" + other + "')":                                           "not authorized", "select randomblob(1e6)": "too big", "updat accounts": "syntax error",
	} {
		refused("preview-sql", rest, want)
		refused("run-sql", rest, want)
	}
	refused("run-sql", "delete from rest", "can hold only")
	refused("run-sql", "update accounts set daily_limit = 'lots'", "cannot store TEXT")
	refused("run-sql", "update or fail accounts set id = 1", "UNIQUE")
	t.Run("beyond its time limit", func(t *testing.T) {
		prereq.Slow(t)
		refused("run-sql", "select count(*) from accounts"+strings.Repeat(", accounts", 20), "took more than")
	})
}
