package store

import (
	"reflect"
	"runtime"
	"strings"
	"testing"
)

// promises are what gate.Store documents. Each gets a database that is empty,
// or does not exist yet.
var promises = []func(t *testing.T, database string){
	absentIsZero, singletons, people, deviceKeys, tokens, requests, outputs, notices, redrawsNeedAPosition, auditLog, paging,
	hostileKeys, hostileValues, farDeadlines, damagedRow,
	rollsBack, failureDoomsTransaction, cancelledContext, readsBesideWriter, survivesReopening,
	writersTakeTurns, oneRedemptionWins, concurrentFirstOpen, concurrentProcesses, killedWriter,
	writersInAGroupFailAlone, failedStatementFailsItsGroup, undoneEntriesAreForgotten, hangingUpFailsNobodyElse,
	aWriterSeesTheLastWritersWork, readOnlyOpen, newerVersion, reportsHealth,
}

func TestConformance(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		conform(t, sqlitePath)
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		conform(t, startPostgres(t).Database)
	})
	t.Run("pgbouncer", func(t *testing.T) {
		t.Parallel()
		conform(t, startPostgres(t).Pooler(t))
	})
}

func conform(t *testing.T, newDatabase func(testing.TB) string) {
	for _, promise := range promises {
		name := runtime.FuncForPC(reflect.ValueOf(promise).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			promise(t, newDatabase(t))
		})
	}
}
