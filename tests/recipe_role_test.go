package tests

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestRecipeGrantsAPostgresRoleForAWhile(t *testing.T) {
	t.Parallel()
	db := newShop(t, "postgres-role", "role_granter")
	s := recipeSite(t, "postgres-role", db.env()...)
	const ask, update = "postgres_role role=timed_writer reason=incident for=", "update orders set total = total + 1"
	login := pgx.Identifier{requesterAddress}.Sanitize()
	can := func(session *pgx.Conn, statement string) bool {
		_, err := session.Exec(t.Context(), statement)
		return err == nil
	}

	s.requester.hears(s.approved(ask+"1h"), "Failed", "no login that is named after your e-mail address")
	db.sql("create role " + login + " login password '" + shopPassword + "'; create role colleague login password '" + shopPassword + "'")
	session, colleague := db.session(requesterAddress), db.session("colleague")
	if can(session, update) {
		t.Fatal("the login can write without a grant")
	}

	// A second grant takes over from the first.
	first := s.approved(ask + "15m")
	s.requester.hears(first, "Succeeded", requesterAddress+" has the role timed_writer.")
	second := s.approved(ask + "8h")
	s.requester.hears(second, "Succeeded")
	s.bystander.sees(first, "Superseded by "+second)

	// This session would outlast a plain REVOKE, and its open transaction could still commit.
	if !can(session, "set role timed_writer; begin; "+update) {
		t.Fatal("the login cannot write with the grant")
	}
	// This one has taken the role, but dawdles before it shows in pg_stat_activity.
	dawdler := exec.CommandContext(t.Context(), "sh", "-c", `exec psql -U "$0" -c "$1" shop`, requesterAddress, update)
	dawdler.Env = append(db.server.ClientEnv(), "PGPASSWORD="+shopPassword, "PGOPTIONS=-c role=timed_writer -c post_auth_delay=600")
	check(t, dawdler.Start())
	const starting = "select count(*) from pg_locks where classid = 'pg_database'::regclass"
	s.eventually("the session to begin", func() bool { return db.sql(starting) == "1" })

	s.timeIsUp(second)
	s.requester.hears(second, "Reverted")
	db.want(starting, "0")
	if dawdler.Wait() == nil {
		t.Error("a session that was starting has kept the role")
	}
	if can(session, "commit") || can(db.session(requesterAddress), update) {
		t.Error("the login can still write")
	}
	if !can(colleague, "select") {
		t.Error("somebody else's session was ended")
	}
	db.want("select sum(total) from orders", "60")

	// A revert that cannot end the sessions says so, and its next try ends them.
	id := s.approved(ask + "1h")
	s.requester.hears(id, "Succeeded")
	session = db.session(requesterAddress)
	db.sql("revoke pg_signal_backend from role_granter")
	s.timeIsUp(id)
	s.bystander.sees(id, saysRevertFailed)
	db.sql("grant pg_signal_backend to role_granter")
	s.timeIsUp(id)
	s.requester.hears(id, "Reverted")
	if can(session, "select") {
		t.Error("the second try left the session")
	}

	// No revert may take away a lasting membership.
	db.sql("grant timed_writer to " + login)
	s.requester.hears(s.approved(ask+"1h"), "Failed", "You have this role already")

	// PostgreSQL would cut this address down to somebody else's login.
	other := strings.Repeat("a", 51) + "@example.com"
	db.sql(`create role "` + other + `" login`)
	s.sim.SetUser(slacksim.User{ID: s.admin.id, Email: other + ".example.org"})
	id = s.admin.ask(ask + "1h")
	s.super1.approve(id)
	s.admin.hears(id, "Failed", "no login")
}
