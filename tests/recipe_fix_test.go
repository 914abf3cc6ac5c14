package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/slacksim"
)

func TestRecipeAppliesAReviewedSQLFix(t *testing.T) {
	t.Parallel()
	db := fixShop(t)
	s := recipeSite(t, "postgres-fix", db.env()...)
	const totals = "select string_agg(total::text, ' ' order by id) from orders"
	ask := func(sql string) (id string) {
		s.requester.slash("sql_fix")
		s.requester.modal("SQL")
		s.requester.submit(slacksim.Form{"SQL": sql, "Reason": "INC-204"})
		return s.requester.answer()
	}

	// New statistics between the approval and the start do not stop the request.
	id := ask("-- Charged twice; see the ticket.\nupdate orders set total = 5 where id = 1;\ndelete from orders where id = 2;\n")
	wantText(t, s.super1.previewOnDevice(id), "Statement 1\n  Update on orders", "Index Cond: (id = 1)", "Statement 2\n  Delete on orders")
	db.want(totals, "10 20 30")
	db.sql("insert into customers select i, i from generate_series(5000, 9000) i; analyze")
	s.super1.answer()
	s.requester.hears(id, "Succeeded", "orders: 0 inserted, 1 updated, 1 deleted")
	db.want(totals, "5 30")

	s.requester.hears(ask("begin; update orders set total = 0; commit"), "The preview failed", "no BEGIN or COMMIT")

	id = ask("update orders set total = 0 where id = 1;\nupdate orders set total = -1 where id = 3;")
	s.super1.approve(id)
	s.requester.hears(id, "Failed", "violates check constraint")
	db.want(totals, "5 30")

	// The longest text, whose plans are longer still, comes from a file.
	const statement = "update orders set total = total + 1 where id = 1;\n"
	count := 64 << 10 / len(statement)
	s.write("fix.sql", strings.Repeat(statement, count)+strings.Repeat(" ", 64<<10%len(statement)))
	run := s.runAs(s.token("sql_fix"), "sql_fix", "--file", "sql=fix.sql")
	wantText(t, s.super1.previewOnDevice(run.id), "Lines of the plan left out: ")
	s.super1.answer()
	run.exits(0)
	db.want(totals, fmt.Sprint(5+count, " 30"))
}
