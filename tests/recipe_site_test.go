package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-bot/countersign/internal/slacksim"
	"github.com/countersign-bot/countersign/internal/testutil/pgtest"
)

const (
	recipes          = "../deploy/recipes"
	requesterAddress = "rae.o'neil@example.com"
)

// recipeGroups are the groups that the recipes ask a team to define.
const recipeGroups = `groups:
  engineers: [ops]
  support: [ops]
  dbas: [supervisors]
  platform: [supervisors]
  privacy: [supervisors]
`

// recipeSite installs a recipe as the manual says, with no change to its files, and starts a server.
func recipeSite(t *testing.T, recipe string, env ...string) *site {
	t.Helper()
	s := newSite(t, siteOptions{sim: withAddresses(), env: env}.lenient())
	check(t, os.CopyFS(filepath.Join(s.dir, "recipes"), os.DirFS(recipes)))
	s.configure(func(text string) string {
		settings := "include: [recipes/" + recipe + "/recipe.yaml]\npublic_url: https://countersign.example.com\n"
		return settings + strings.Replace(text, "groups:\n", recipeGroups, 1)
	})
	s.sim.SetUser(slacksim.User{ID: s.requester.id, Email: requesterAddress})
	s.cli("config", "check", "--strict")
	s.start()
	return s
}

// sampleShop is the application's database. Its people are made up.
const sampleShop = `
create table customers (id bigint primary key, name text not null, email text unique, address text);
create table orders (id serial primary key, customer_id bigint references customers, ship_to text, total int not null check (total >= 0));
insert into customers values
	(4521, 'Sample Bakery', 'bakery@example.com', '1 Oven Lane'),
	(4522, 'Sample Florist', 'florist@example.com', '2 Petal Road'),
	(4523, E'Zoë''s 100% Bakery\n1\tForged', 'zoe@example.com', '3 Crumb Street');
insert into orders (customer_id, ship_to, total) values (4521, '1 Oven Lane', 10), (4521, '1 Oven Lane', 20), (4522, '2 Petal Road', 30);
`

// A shop is a PostgreSQL server with the sample database, set up for one recipe.
type shop struct {
	t           *testing.T
	server      *pgtest.Server
	serviceFile string
}

const shopPassword = "sample-password"

// newShop runs the recipe's setup.sql, and gives each of its logins a password and a service.
func newShop(t *testing.T, recipe string, logins ...string) *shop {
	t.Helper()
	db := &shop{t, pgtest.Start(t, "fsync = off"), filepath.Join(t.TempDir(), "pg_service.conf")}
	db.server.Exec(t, "create database shop")
	db.sql(sampleShop)
	db.asSuperuser("sh", "-c", `psql -v ON_ERROR_STOP=on -f "$0" shop`, filepath.Join(recipes, recipe, "setup.sql"))
	host, port, _ := strings.Cut(db.server.Addr(), ":")
	var services strings.Builder
	for _, login := range logins {
		db.sql("alter role " + login + " password '" + shopPassword + "'")
		database := "shop"
		if login == "sql_fix_preview" {
			database = login
		}
		fmt.Fprintf(&services, "[%s]\nhost=%s\nport=%s\ndbname=%s\nuser=%[1]s\npassword=%[5]s\n", login, host, port, database, shopPassword)
	}
	check(t, os.WriteFile(db.serviceFile, []byte(services.String()), 0o600))
	return db
}

// env is what a Countersign server needs for the recipes.
func (db *shop) env() []string {
	return []string{db.server.Path(), "RECIPES_PGSERVICEFILE=" + db.serviceFile}
}

func (db *shop) asSuperuser(program string, args ...string) string {
	db.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Env = append(db.server.ClientEnv(), "PGCLIENTENCODING=UTF8")
	out, err := cmd.CombinedOutput()
	if err != nil {
		db.t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// sql runs statements as the superuser, and returns the rows.
func (db *shop) sql(statements string) string {
	db.t.Helper()
	return db.asSuperuser("sh", "-c", `psql -qAt -c "$0" shop`, statements)
}

func (db *shop) want(query, rows string) {
	db.t.Helper()
	if got := db.sql(query); got != rows {
		db.t.Fatalf("%s gives %q, want %q", query, got, rows)
	}
}

// session signs in as a person would.
func (db *shop) session(login string) *pgx.Conn {
	db.t.Helper()
	cfg, err := pgx.ParseConfig("postgres://" + db.server.Addr() + "/shop?sslmode=disable")
	check(db.t, err)
	cfg.User, cfg.Password = login, shopPassword
	conn, err := pgx.ConnectConfig(db.t.Context(), cfg)
	check(db.t, err)
	db.t.Cleanup(func() { _ = conn.Close(db.t.Context()) })
	return conn
}
