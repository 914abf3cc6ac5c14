package store

import (
	"database/sql"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/priority"
)

// Each query describes every column and index in the same words.
const (
	describeSQLite = `
		SELECT t.name || '.' || c.name || ' ' || replace(replace(lower(c.type), 'integer', 'bigint'), 'blob', 'bytea')
			|| iif(c."notnull" OR c.pk, ' required', '') || iif(c.pk, ' key', '')
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND t.name NOT IN ($1, 'sqlite_sequence')
		UNION ALL SELECT lower(replace(replace(sql, '(', ''), ')', '')) FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL`
	describePostgres = `
		SELECT table_name || '.' || column_name || ' ' || data_type
			|| CASE is_nullable WHEN 'NO' THEN ' required' ELSE '' END || CASE WHEN constraint_name IS NULL THEN '' ELSE ' key' END
		FROM information_schema.columns LEFT JOIN information_schema.key_column_usage USING (table_schema, table_name, column_name)
		WHERE table_schema = 'public' AND table_name <> $1
		UNION ALL SELECT lower(translate(regexp_replace(indexdef, 'public\.| USING btree|::text', '', 'g'), '()', ''))
		FROM pg_indexes WHERE schemaname = 'public' AND indexname NOT LIKE '%_pkey'`
)

func schemasAgree(t *testing.T, url string) {
	describe := func(database, query string) []string {
		s := openStore(t, database).engine.reader(t.Context())
		return slices.Sorted(slices.Values(must(all(s, scanValue[string], query, versionTable))))
	}
	want := describe(sqlitePath(t), describeSQLite)
	equal(t, "a known column is described", slices.Contains(want, "outputs.output bytea required"), true)
	equal(t, "PostgreSQL's schema", describe(url, describePostgres), want)

	names := func(folder string) []string {
		return column(must(migrations.ReadDir("migrations/"+folder)), fs.DirEntry.Name)
	}
	equal(t, "migrations", names("postgres"), names("sqlite"))
}

// An explainer keeps the plan of a query, and runs nothing.
type explainer struct {
	querier
	explain string
	plan    string
}

func (e *explainer) query(_ func(row) error, query string, args ...any) error {
	return e.querier.query(func(row row) error {
		rows := row.(*sql.Rows)
		var line string
		into := slices.Repeat([]any{&line}, len(must(rows.Columns()))) // the last column has the words
		err := rows.Scan(into...)
		e.plan += line + "\n"
		return err
	}, e.explain+query, args...)
}

func errorOf[T any](_ T, err error) error { return err }

// hotQueries name the indexes that will do for each.
var hotQueries = []struct {
	index string
	ask   func(gate.Reader) error
}{
	{"people_pkey|autoindex_people", func(r gate.Reader) error { return errorOf(r.Person("U1")) }},
	{"people_due", func(r gate.Reader) error { return errorOf(r.DuePeople(noon)) }},
	{"device_keys_pkey|autoindex_device_keys", func(r gate.Reader) error { return errorOf(r.KeyOwner("F")) }},
	{"tokens_pkey|autoindex_tokens", func(r gate.Reader) error { return errorOf(r.Token("a")) }},
	{"requests_pkey|autoindex_requests", func(r gate.Reader) error { return errorOf(r.Request("a")) }},
	{"requests_live|requests_due", func(r gate.Reader) error { return errorOf(r.LiveRequests("")) }},
	{"requests_live|requests_due", func(r gate.Reader) error { return errorOf(r.RequestsWithGrant()) }},
	{"requests_live|requests_due", func(r gate.Reader) error { return errorOf(r.LiveRequests("U1")) }},
	{"requests_by_requester", func(r gate.Reader) error { return errorOf(r.OwnSnapshot("U1", 10)) }},
	{"requests_pkey|autoindex_requests", func(r gate.Reader) error { return errorOf(r.Snapshot("U1", "a")) }},
	{"requests_due", func(r gate.Reader) error { return errorOf(r.DueRequests(noon)) }},
	{"outputs_pkey|autoindex_outputs", func(r gate.Reader) error { return errorOf(r.Output("a")) }},
	{"outbox_order", func(r gate.Reader) error { return errorOf(r.DueMessages(priority.Card, noon, 16)) }},
	{"positions_pkey|PRIMARY KEY", func(r gate.Reader) error { return errorOf(r.Positions("a")) }},
	{"positions_pkey|PRIMARY KEY", func(r gate.Reader) error { return errorOf(r.Card("a")) }},
	{"positions_by_recipient", func(r gate.Reader) error { return errorOf(r.ShownTo("U1")) }},
	{"requests_live|requests_due", func(r gate.Reader) error { return errorOf(r.OpenRequests("U1")) }},
	{"requests_by_revert", func(r gate.Reader) error { return errorOf(r.RequestsWithRevert("a")) }},
	{"audit_entries_pkey|SEARCH audit_entries", func(r gate.Reader) error { return errorOf(r.LogSize()) }},
	{"audit_entries_pkey|INTEGER PRIMARY KEY", func(r gate.Reader) error { return errorOf(r.LogHashes(7, 9)) }},
}

// history gives the planner tables worth an index, with one row in 100 live.
var history = []string{
	`INSERT INTO requests SELECT 'r' || i, 'U' || i % 5, i, CASE WHEN i % 100 = 0 THEN i END, '{}', 0, 'k' || i FROM n`,
	`INSERT INTO people SELECT 'U' || i, CASE WHEN i % 100 = 0 THEN i END, '{}' FROM n`,
	`INSERT INTO device_keys SELECT 'F' || i, 'U1' FROM n`,
	`INSERT INTO tokens SELECT 'h' || i, '{}' FROM n`,
	`INSERT INTO messages SELECT 'n' || i, 1, 0, i, i, '{}', 0 FROM n`,
	`INSERT INTO positions SELECT 'r' || i, '', 'C1', '1.2', '' FROM n`,
	`INSERT INTO outputs SELECT 'r' || i, '', 0 FROM n`,
	`INSERT INTO audit_entries SELECT i, '{}', '' FROM n`,
}

func queriesUseIndexes(t *testing.T, database string) {
	s, explain := openStore(t, database), "EXPLAIN QUERY PLAN "
	checkPlans := func(wanted func(index string) bool) {
		for _, q := range hotQueries {
			e := &explainer{querier: s.engine.reader(t.Context()), explain: explain}
			check(t, q.ask(reader{e}))
			if wanted(q.index) && (!regexp.MustCompile(q.index).MatchString(e.plan) || regexp.MustCompile(`Seq Scan on [^s]|Sort|TEMP B-TREE`).MatchString(e.plan)) {
				t.Errorf("want %s and no sort, got:\n%s", q.index, e.plan)
			}
		}
	}
	all := func(string) bool { return true }
	if !IsPostgres(database) { // SQLite is never analysed, so its plans do not depend on the rows
		checkPlans(all)
		return
	}
	explain = "EXPLAIN "
	db := raw(t, database)
	for _, insert := range history {
		must(db.Exec(`WITH n (i) AS (SELECT generate_series(1, 10000)) ` + insert))
	}
	must(db.Exec(`ANALYZE`))
	checkPlans(all)

	// Statistics from a quiet night make every index of live requests look empty.
	// That must not draw the searches for live requests to the index of reverts.
	must(db.Exec(`UPDATE requests SET due_at = NULL`))
	must(db.Exec(`VACUUM FULL ANALYZE`))
	must(db.Exec(`INSERT INTO requests SELECT 'live' || i, 'U' || i % 5, i, i, '{}', 1, '' FROM generate_series(1, 600) AS i`))
	checkPlans(func(index string) bool { return strings.HasPrefix(index, "requests_live") })
}

func TestHotQueriesUseIndexesOnSQLite(t *testing.T) {
	t.Parallel()
	queriesUseIndexes(t, sqlitePath(t))
}
