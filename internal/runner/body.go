package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/verify"
)

const bodyVersion = 1

// A Body is a webhook's JSON, which docs/configuration.md describes. It holds no
// time, so that every delivery under one idempotency key has the same bytes.
type Body struct {
	Version    int                   `json:"version"`
	Phase      Phase                 `json:"phase"`
	Site       string                `json:"site"`
	Request    string                `json:"request"`
	Operation  config.OperationName  `json:"operation"`
	Params     map[string]paramValue `json:"params"`
	Texts      verify.Texts          `json:"texts,omitempty"`
	Reason     string                `json:"reason"`
	Requester  string                `json:"requester"`
	Approvers  []config.UserID       `json:"approvers"`
	Signatures []signers.Signed      `json:"signatures,omitempty"`
}

// A paramValue is a string in JSON, or an array of them for a list.
type paramValue struct {
	single string
	items  []string
}

func (v paramValue) MarshalJSON() ([]byte, error) {
	if v.items != nil {
		return json.Marshal(v.items)
	}
	return json.Marshal(v.single)
}

func (v *paramValue) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &v.single) == nil {
		return nil
	}
	err := json.Unmarshal(data, &v.items)
	v.single = strings.Join(v.items, ",")
	return err
}

// Body returns what a webhook says of the job.
func (job Job) Body() (Body, error) {
	b := Body{
		Version: bodyVersion, Phase: job.Phase, Site: job.Site, Request: job.Request, Operation: job.Operation.Name,
		Params: map[string]paramValue{}, Texts: job.Texts, Reason: job.Reason, Requester: job.Requester,
		Approvers: append([]config.UserID{}, job.Approvers...), Signatures: job.Signatures,
	}
	for _, p := range job.Operation.Params {
		if p.Kind == config.TextParam {
			continue
		}
		if job.Params[p.Name] == "" {
			return Body{}, fmt.Errorf("the parameter %s has no value", p.Name)
		}
		items, _ := job.list(p.Name)
		b.Params[p.Name] = paramValue{job.Params[p.Name], items}
	}
	return b, nil
}

// ParseBody reads what a server claims.
func ParseBody(data []byte) (b Body, err error) {
	if json.Unmarshal(data, &b) != nil || b.Version != bodyVersion || !slices.Contains([]Phase{PreviewPhase, RunPhase, RevertPhase}, b.Phase) {
		return Body{}, errors.New("the body is not a Countersign webhook of version 1")
	}
	return b, nil
}

// Values returns the parameters as a payload has them.
func (b Body) Values() map[string]string {
	values := map[string]string{}
	for name, v := range b.Params {
		values[name] = v.single
	}
	return values
}

// Describes refuses a body that says anything else of the request than the job does.
func (b Body) Describes(job Job) error {
	people := func(ids []config.UserID) []config.UserID { return slices.Sorted(slices.Values(ids)) }
	if b.Site != job.Site || b.Request != job.Request || b.Operation != job.Operation.Name || !maps.Equal(b.Values(), job.Params) ||
		b.Reason != job.Reason || b.Requester != job.Requester || !slices.Equal(people(b.Approvers), people(job.Approvers)) {
		return errors.New("the body differs from what was signed")
	}
	return nil
}
