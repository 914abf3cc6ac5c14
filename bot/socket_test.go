package bot

import (
	"testing"

	"github.com/gorilla/websocket"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

func TestASocketThatSlackNoLongerHearsIsReplaced(t *testing.T) {
	prereq.Slow(t) // it waits out the silence
	l := newLiveBot(t, config.SocketMode)
	l.listen()
	l.awaitReady()
	l.sim.DeafenSockets()
	l.await("a new socket alone", func() bool { return l.logged("connected to Slack") == 2 && l.sim.Connections() == 1 })
	if l.logged("Slack does not answer pings") != 1 {
		t.Error("the log does not give the cause")
	}
	l.command("status")
}

func TestTheLastSocketThatSlackAllowsIsReportedAndCanBeReplaced(t *testing.T) {
	l := newLiveBot(t, config.SocketMode)
	for range 9 { // other servers, each with a client of its own
		other := &Bot{slack: NewWorkspace(l.policy.Config, l.transportSecret, l.log), transportSecret: l.transportSecret}
		address, err := other.socketAddress(l.ctx)
		noError(t, err)
		conn, response, err := websocket.DefaultDialer.DialContext(l.ctx, address, nil)
		noError(t, err)
		response.Body.Close()
		t.Cleanup(func() { conn.Close() })
	}
	noError(t, l.sim.WaitConnected(l.ctx, 9))
	l.listen()
	l.awaitReady()
	l.sim.WarnSockets()
	l.await("a new socket", func() bool { return l.logged("connected to Slack") == 2 })
	if l.logged("sockets=10") != 2 || l.logged("as many sockets as Slack allows") == 0 {
		t.Error("the log does not say that the app is at its limit")
	}
}
