package terminal

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/inbox"
	"github.com/countersign-bot/countersign/internal/policy"
	"github.com/countersign-bot/countersign/internal/web/api"
	"github.com/countersign-bot/countersign/screening"
	"github.com/countersign-bot/countersign/verify"
)

// The page is held to the same cases.
func TestWords(t *testing.T) {
	var cases struct {
		Builtins []struct {
			Name    string
			Payload verify.Payload
			Shown   []string // nothing if the payload is shown as it is
		}
		Replies []struct {
			Reply api.Accepted
			Shown string
		}
	}
	if err := json.Unmarshal(must(os.ReadFile("../testdata/words.json")), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases.Builtins {
		var got []string
		if r, ok := readBuiltin(c.Payload); ok {
			got = append(got, r.Title)
			for _, row := range r.Rows {
				got = append(got, row.Label+": "+row.Text)
			}
			for name, value := range r.Copied {
				got = append(got, name+" = "+value)
			}
		}
		if !slices.Equal(got, c.Shown) {
			t.Errorf("%s: got %q, want %q", c.Name, got, c.Shown)
		}
	}
	for _, c := range cases.Replies {
		if got := standing(c.Reply.State, c.Reply.Phase, c.Reply.Hold); got != c.Shown {
			t.Errorf("%+v: got %q, want %q", c.Reply, got, c.Shown)
		}
	}
}

func TestWordsAreThoseOfTheBuiltins(t *testing.T) {
	if len(words.Builtins) != len(policy.Builtins) {
		t.Errorf("%d built-in operations have words, of %d", len(words.Builtins), len(policy.Builtins))
	}
	for _, b := range policy.Builtins {
		if got := words.Builtins[string(b.Name)].Title; got != b.Title {
			t.Errorf("%s is titled %q, want %q", b.Name, got, b.Title)
		}
		if (verify.Payload{Role: verify.RoleApprove, Operation: string(b.Name)}).Postable() {
			t.Errorf("a configured operation could be named %s", b.Name)
		}
	}
}

func TestDescribesALoosening(t *testing.T) {
	held := screening.Policy{Base: screening.Lanes{South: true}, Hold: screening.Lanes{South: true}}
	p := deletion
	p.Operation, p.Title, p.Params = string(policy.Loosen), "", inbox.Params(screening.Policy{Base: held.Base})
	inbox.Bind(p.Params, held)
	if got := describe(p, nil, verify.PublicKey{}, noon); !strings.Contains(got, "Changes     south: held → allowed\n") || strings.Contains(got, "old_") {
		t.Error(got)
	}
}
