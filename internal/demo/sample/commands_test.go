package sample

import (
	"reflect"
	"sync"
	"testing"
)

func create(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := Create(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func read(t *testing.T, dir string) Data {
	t.Helper()
	d, err := Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAFailedCommandChangesNothing(t *testing.T) {
	dir := create(t)
	before := read(t, dir)
	for _, words := range [][]string{
		{"delete", "4521", "9999"}, {"delete"}, {"set-limit", "4521", "lots"}, {"grant", "U0BEN"}, {"export", "../x"}, {"wipe", "all"},
	} {
		if said, err := Run(dir, words[0], words[1:]...); err == nil || !reflect.DeepEqual(read(t, dir), before) {
			t.Errorf("%q said %q, with the error %v, and left %+v", words, said, err, read(t, dir))
		}
	}
}

func TestCommandsAtOnceLoseNoEdit(t *testing.T) {
	dir := create(t)
	const runs = 20
	want := read(t, dir).Accounts[0].Invoices + runs
	var all sync.WaitGroup
	for range runs {
		all.Go(func() {
			if _, err := Run(dir, "invoice", "4521"); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := read(t, dir).Accounts[0].Invoices; got != want {
		t.Errorf("%d invoices, want %d", got, want)
	}
}
