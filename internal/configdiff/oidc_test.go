package configdiff_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/internal/configdiff"
)

func TestWhichChangesToATrustWeaken(t *testing.T) {
	const (
		strict = "a: {issuer: 'https://i.example', audience: x, claims: {project_id: 1, ref: main}, operations: [deploy], actors: {7: U0A}}"
		lax    = "b: {issuer: 'https://i.example', audience: x, claims: {project_id: 1}, operations: [deploy], allow_unmapped: [deploy]}"
	)
	inGroup := func(name string) string {
		return name + ": {issuer: 'https://i.example', audience: x, claims: {project_id: 1, groups_direct: " + name + "}, operations: [deploy]}"
	}
	edited := func(old, now string) string { return strings.Replace(strict, old, now, 1) }
	for _, c := range []struct {
		before, after     string
		forward, backward bool
	}{
		{"", strict, true, false},
		{strict, edited(", ref: main", ""), true, false},
		{strict, edited("7: U0A", "7: U0A, 8: U0B"), true, false},
		{strict, edited("actors", "allow_unmapped: [deploy], actors"), true, false},
		{strict, edited("main", "next"), true, true},
		{strict, edited("U0A", "U0B"), true, true},
		{strict, edited("i.example", "j.example"), true, true},
		{strict, edited("audience: x", "audience: y"), true, true},
		{strict + "," + lax, lax, true, true},
		{inGroup("ops") + "," + inGroup("staff"), inGroup("staff"), true, true}, // one job can be in both
		{strict + "," + lax, lax + "," + strict, true, true},
	} {
		before := sample(t, "full", "\noperations:", "\noidc: {"+c.before+"}\noperations:")
		after := sample(t, "full", "\noperations:", "\noidc: {"+c.after+"}\noperations:")
		forward, backward := configdiff.Compare(before, after), configdiff.Compare(after, before)
		if configdiff.Weakens(forward) != c.forward || configdiff.Weakens(backward) != c.backward || len(backward) == 0 {
			t.Errorf("from %s to %s: %+v, and back: %+v", c.before, c.after, forward, backward)
		}
	}
}
