package policy

import (
	"fmt"
	"testing"

	"github.com/countersign-bot/countersign/config"
)

const recordedSample = `site: sample
database: countersign.db
slack: {mode: socket, channel: C0APPROVALS}
groups:
  admins: [U0ADMIN]
  on_call: [U0ONE, U0TWO, S0LEADS, {command: [./on-call]}]
operations:
  refund:
    title: Refund
    requesters: on_call
    params:
      note: {pattern: '.+'}
      amount: {min: 1, max: 900, decimals: 2}
    rules:
      - {when: {amount: {max: 5}}, approvals: 0}
      - {when: {note: {pattern: 'a; b, definition c'}}, approvals: {on_call: 2, admins: 1}, delay: 1m}
      - {approvals: {admins: 1}}
    break_glass: {requesters: on_call, reviewers: admins}
    run: {command: [./refund]}
`

func TestARecordReadsBack(t *testing.T) {
	cfg, err := config.Parse("countersign.yaml", []byte(recordedSample), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	record := ReadRecord((&Policy{Config: cfg}).Describe())
	op, group := record.Operations["refund"], record.Groups["on_call"]
	const want = "asked by on_call; needs no approval if amount is at most 5.00; 2 of on_call and 1 of admins if note matches a; b, definition c; 1 of admins otherwise. " +
		"Members of on_call may break glass, which admins reviews within 1d. Rule 2 has a veto window of 1m."
	if op.String() != want || len(op.Rules) != 3 || op.Rules[1].Quorum.Total() != 3 || op.Params["amount"] != config.DecimalParam || !record.Detailed {
		t.Errorf("the operation reads %q, with %v", op, op.Params)
	}
	if len(group.Sources) != 2 || fmt.Sprint(group.Users, group.Sources[0].Entry, " ", group.Sources[1].Entry) != "[U0ONE U0TWO]S0LEADS groups.on_call[3]" {
		t.Errorf("the group reads %+v", group)
	}
}
