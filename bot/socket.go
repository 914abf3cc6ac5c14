package bot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/countersign-bot/countersign/internal/retry"
)

// Socket Mode is spoken here and not by slack-go, whose client closes a socket
// before it opens the next, and so loses what people do in between.

const (
	// A dead socket swallows what people do until it is replaced.
	pingEvery, pongWait = 5 * time.Second, 5 * time.Second
	// Slack hangs up about ten seconds after it has asked for a new socket.
	longestOverlap = 15 * time.Second
	maxSocketAck   = 20_480 // Slack drops this many bytes in silence
	maxSockets     = 10     // for the whole app, counting those that overlap
)

var (
	redial = retry.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}

	errTooManySockets = errors.New("the app has as many sockets as Slack allows; run fewer servers with this app, or set slack.mode to http")
)

// A socket is one Socket Mode connection.
type socket struct {
	conn    *websocket.Conn
	acks    chan []byte
	orphans chan []byte   // acknowledgements whose own socket has closed; all sockets share it
	closed  chan struct{} // once nothing more can be read
}

// listenOnSocket keeps a socket open. When ctx ends, it stays until the events
// under way have been acknowledged.
func (b *Bot) listenOnSocket(ctx context.Context) error {
	var sockets sync.WaitGroup
	listening, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		b.drain()
		leave()
		sockets.Wait()
	}()
	orphans, closePrevious := make(chan []byte), func() {}
	for ctx.Err() == nil {
		conn, inUse, err := b.connect(ctx, closePrevious)
		if conn == nil {
			return err
		}
		time.AfterFunc(longestOverlap, closePrevious)
		s := &socket{conn, make(chan []byte), orphans, make(chan struct{})}
		open, hangUp := context.WithCancel(listening)
		current, replace := context.WithCancel(ctx)
		closePrevious = hangUp
		b.sockets.Add(1)
		b.log.Info("connected to Slack", "sockets", inUse)
		if inUse >= maxSockets {
			b.log.Warn("no room to replace a socket or add a server", "error", errTooManySockets)
		}
		sockets.Go(func() { b.ping(open, conn) })
		reading, cut := context.WithCancel(context.WithoutCancel(ctx))
		sockets.Go(func() { defer hangUp(); s.writeAcks(open, cut) })
		sockets.Go(func() {
			defer replace()
			defer b.sockets.Add(-1)
			b.readSocket(reading, s, replace)
		})
		<-current.Done()
	}
	return nil
}

// connect dials until ctx ends. It fails only if Slack rejects the app-level
// token without ever having accepted it. It calls makeRoom if Slack allows no more sockets.
func (b *Bot) connect(ctx context.Context, makeRoom func()) (conn *websocket.Conn, inUse int, err error) {
	var fatal error
	_ = redial.Do(ctx, func() (again bool, _ error) { // each failure is logged or kept
		switch conn, inUse, err = b.dial(ctx); {
		case err == nil:
			b.slack.everConnected.Store(true)
		case tokenRejected(err) && !b.slack.everConnected.Load():
			fatal = badAppToken(err)
		case ctx.Err() == nil:
			b.log.Warn("cannot connect to Slack", "error", withoutURL(err))
		}
		if errors.Is(err, errTooManySockets) {
			makeRoom()
		}
		return err != nil && fatal == nil, nil
	})
	return conn, inUse, fatal
}

func (b *Bot) socketAddress(ctx context.Context) (string, error) {
	_, address, err := b.slack.newClient("", slack.OptionAppLevelToken(b.transportSecret.Reveal())).StartSocketModeContext(ctx)
	return address, err
}

// dial returns a connection on which Slack has said hello, and how many the app then has.
func (b *Bot) dial(ctx context.Context) (conn *websocket.Conn, inUse int, err error) {
	address, err := b.socketAddress(ctx)
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, _, err = websocket.Dial(ctx, address, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		// Sharing the Web API's transport takes the socket through the same proxy.
		HTTPClient: &http.Client{Transport: b.slack.transport.next, CheckRedirect: b.slack.http.CheckRedirect},
		HTTPHeader: http.Header{"Origin": {"https://api.slack.com"}},
	})
	if err != nil {
		return nil, 0, err
	}
	conn.SetReadLimit(maxBody)
	var first socketmode.Request
	switch err = wsjson.Read(ctx, conn, &first); {
	case err != nil:
	case first.Type == socketmode.RequestTypeHello:
		return conn, first.NumConnections, nil
	case first.Reason == "too_many_websockets":
		err = errTooManySockets
	default:
		err = fmt.Errorf("the socket was turned away (%s)", first.Reason)
	}
	_ = conn.CloseNow()
	return nil, 0, err
}

// ping closes the connection if Slack stops answering. Slack's own pings would
// not show that what the bot sends no longer arrives.
func (b *Bot) ping(ctx context.Context, conn *websocket.Conn) {
	for retry.Sleep(ctx, pingEvery); ctx.Err() == nil; retry.Sleep(ctx, pingEvery) {
		waiting, cancel := context.WithTimeout(ctx, pongWait)
		err := conn.Ping(waiting)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			b.log.Warn("Slack does not answer pings, so the socket is replaced")
			_ = conn.CloseNow()
			return
		}
	}
}

// readSocket takes events until the socket closes or ctx ends, also after Slack has asked to replace it.
func (b *Bot) readSocket(ctx context.Context, s *socket, replace func()) {
	defer close(s.closed)
	for {
		_, data, err := s.conn.Read(ctx)
		if err != nil {
			return
		}
		var envelope socketmode.Request
		switch {
		case json.Unmarshal(data, &envelope) != nil:
			b.log.Warn("cannot decode an event from Slack") // the error could quote it
		case envelope.Type == socketmode.RequestTypeDisconnect:
			b.log.Info("Slack asks for a new socket", "reason", envelope.Reason)
			replace()
		case envelope.EnvelopeID != "":
			go b.receiveEnvelope(s, &envelope)
		}
	}
}

// writeAcks sends acknowledgements until the socket closes. It says goodbye when ctx ends,
// so that Slack sends the next event to another replica, and waits a second for the answer.
func (s *socket) writeAcks(ctx context.Context, stopReading func()) {
	defer stopReading()
	defer func() { _ = s.conn.CloseNow() }()
	for {
		var ack []byte
		select {
		case ack = <-s.acks:
		case ack = <-s.orphans:
		case <-s.closed:
			return
		case <-ctx.Done():
			time.AfterFunc(time.Second, stopReading)
			_ = s.conn.Close(websocket.StatusNormalClosure, "") // it is closed either way
			return
		}
		writing, cancel := context.WithTimeout(context.Background(), ackBudget)
		err := s.conn.Write(writing, websocket.MessageText, ack)
		if cancel(); err != nil {
			return
		}
	}
}

func (s *socket) acknowledge(ack []byte) error {
	if len(ack) >= maxSocketAck {
		return fmt.Errorf("%d bytes are too many for Socket Mode", len(ack))
	}
	select {
	case s.acks <- ack:
		return nil
	case <-s.closed:
	}
	select {
	case s.orphans <- ack:
		return nil
	case <-time.After(ackBudget):
		return errors.New("no socket is open")
	}
}

func (b *Bot) receiveEnvelope(s *socket, envelope *socketmode.Request) {
	var err error
	e := &event{kind: ignored}
	switch envelope.Type {
	case socketmode.RequestTypeSlashCommands:
		e, err = decodeCommand(envelope.Payload)
	case socketmode.RequestTypeInteractive:
		e, err = decodeInteraction(envelope.Payload)
	case socketmode.RequestTypeEventsAPI:
		e, _, err = decodeEvent(envelope.Payload)
	}
	if err != nil {
		b.log.Warn("cannot decode an event from Slack") // the error could quote it
		return
	}
	b.receive(e, func(payload json.RawMessage) {
		response := socketmode.Response{EnvelopeID: envelope.EnvelopeID}
		if payload != nil {
			response.Payload = payload
		}
		if err := s.acknowledge(encode(response)); err != nil {
			b.log.Error("cannot acknowledge an event", "error", err)
		}
	})
}
