package bot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/countersign-bot/countersign/internal/retry"
)

// Socket Mode is spoken here and not by slack-go, whose client closes a socket
// before it opens the next, and so loses what people do in between.

const (
	longestSilence = 45 * time.Second // Slack pings every few seconds
	// Slack hangs up about ten seconds after it has asked for a new socket.
	longestOverlap = 15 * time.Second
	maxSocketAck   = 20_480 // Slack drops this many bytes in silence
)

var redial = retry.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}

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
		conn, err := b.connect(ctx)
		if conn == nil {
			return err
		}
		time.AfterFunc(longestOverlap, closePrevious)
		s := &socket{conn, make(chan []byte), orphans, make(chan struct{})}
		open, hangUp := context.WithCancel(listening)
		current, replace := context.WithCancel(ctx)
		closePrevious = hangUp
		b.sockets.Add(1)
		b.log.Info("connected to Slack")
		sockets.Go(func() { defer hangUp(); s.writeAcks(open) })
		sockets.Go(func() {
			defer replace()
			defer b.sockets.Add(-1)
			b.readSocket(s, replace)
		})
		<-current.Done()
	}
	return nil
}

// connect dials until ctx ends. It fails only if Slack rejects the app-level
// token without ever having accepted it.
func (b *Bot) connect(ctx context.Context) (conn *websocket.Conn, err error) {
	var fatal error
	_ = redial.Do(ctx, func() (again bool, _ error) { // each failure is logged or kept
		switch conn, err = b.dial(ctx); {
		case err == nil:
			b.slack.everConnected.Store(true)
		case tokenRejected(err) && !b.slack.everConnected.Load():
			fatal = badAppToken(err)
		case ctx.Err() == nil:
			b.log.Warn("cannot connect to Slack", "error", withoutURL(err))
		}
		return err != nil && fatal == nil, nil
	})
	return conn, fatal
}

func (b *Bot) socketAddress(ctx context.Context) (string, error) {
	_, address, err := b.slack.newClient("", slack.OptionAppLevelToken(b.transport.Reveal())).StartSocketModeContext(ctx)
	return address, err
}

// dial returns a connection on which Slack has said hello.
func (b *Bot) dial(ctx context.Context) (*websocket.Conn, error) {
	address, err := b.socketAddress(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, _, err := websocket.DefaultDialer.DialContext(ctx, address, http.Header{"Origin": {"https://api.slack.com"}}) //nolint:bodyclose // the dialer closes it
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxBody)
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	var first socketmode.Request
	switch err = conn.ReadJSON(&first); {
	case !stop():
		err = ctx.Err()
	case err == nil && first.Type == socketmode.RequestTypeHello:
		return conn, nil
	case err == nil:
		err = fmt.Errorf("the socket was turned away (%s)", first.Reason)
	}
	conn.Close()
	return nil, err
}

// readSocket takes events until the socket closes, also after Slack has asked to replace it.
func (b *Bot) readSocket(s *socket, replace func()) {
	defer close(s.closed)
	heard := func() error { return s.conn.SetReadDeadline(time.Now().Add(longestSilence)) }
	pong := s.conn.PingHandler()
	s.conn.SetPingHandler(func(data string) error { return errors.Join(heard(), pong(data)) })
	for heard() == nil {
		_, data, err := s.conn.ReadMessage()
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

// writeAcks is the socket's only writer. It says goodbye when ctx ends, so
// that Slack sends the next event to another replica.
func (s *socket) writeAcks(ctx context.Context) {
	defer s.conn.Close()
	for {
		var ack []byte
		select {
		case ack = <-s.acks:
		case ack = <-s.orphans:
		case <-s.closed:
			return
		case <-ctx.Done():
			goodbye := websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")
			_ = s.conn.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(time.Second)) // it is closed either way
			select {
			case <-s.closed:
			case <-time.After(time.Second):
			}
			return
		}
		if s.conn.SetWriteDeadline(time.Now().Add(ackBudget)) != nil || s.conn.WriteMessage(websocket.TextMessage, ack) != nil {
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
