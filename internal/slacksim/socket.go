package slacksim

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets   = 10
	maxAckBytes  = 20_480 // an acknowledgement of this size is dropped
	refreshGrace = 10 * time.Second
)

// A socket is one Socket Mode connection.
type socket struct {
	conn    *websocket.Conn
	writing sync.Mutex
	retired bool        // it gets no more payloads; guarded by Sim.mu
	deaf    atomic.Bool // nothing that the bot sends on it arrives
}

func (k *socket) write(message object) error {
	k.writing.Lock()
	defer k.writing.Unlock()
	if err := k.conn.SetWriteDeadline(time.Now().Add(refreshGrace)); err != nil {
		return err
	}
	return k.conn.WriteJSON(message)
}

// Connections returns how many Socket Mode connections can get payloads.
func (s *Sim) Connections() int {
	defer s.lock()()
	return len(s.sockets)
}

// WaitConnected waits until there are at least n Socket Mode connections.
func (s *Sim) WaitConnected(ctx context.Context, n int) error {
	if err := s.Wait(ctx, func() bool { return s.Connections() >= n }); err != nil {
		return fmt.Errorf("waiting for %d Socket Mode connections: %w", n, err)
	}
	return nil
}

// DropSockets cuts every Socket Mode connection without a word.
func (s *Sim) DropSockets() {
	defer s.change()()
	for len(s.sockets) > 0 {
		s.drop(s.sockets[0])
	}
}

// DeafenSockets keeps the connections open and pinging, but loses whatever the bot sends on them.
func (s *Sim) DeafenSockets() {
	defer s.lock()()
	for _, k := range s.sockets {
		k.deaf.Store(true)
	}
}

// MoveSockets gives out socket addresses under another HTTP URL, as Slack's are on another host than its API.
func (s *Sim) MoveSockets(base string) {
	defer s.change()()
	s.app.socketBase = base
}

// WarnSockets says that the connections will soon be refreshed. They go on getting payloads.
func (s *Sim) WarnSockets() {
	defer s.lock()()
	for _, k := range s.sockets {
		_ = k.write(object{"type": "disconnect", "reason": "warning"}) // one that is gone needs no warning
	}
}

// RefreshSockets asks the bot to reconnect, as Slack does every few hours. The
// old connections get no more payloads, and are cut ten seconds later.
func (s *Sim) RefreshSockets() {
	unlock := s.change()
	old := slices.Clone(s.sockets)
	for _, k := range old {
		s.retire(k)
	}
	unlock()
	for _, k := range old {
		_ = k.write(object{"type": "disconnect", "reason": "refresh_requested"}) // it is going either way
		time.AfterFunc(refreshGrace, func() { k.conn.Close() })
	}
}

func (s *Sim) retire(k *socket) {
	k.retired = true
	s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == k })
}

func (s *Sim) drop(k *socket) {
	s.retire(k)
	k.conn.Close()
}

func (s *Sim) connectionsOpen(arguments) (object, *refusal) {
	ticket := rand.Text()
	s.tickets[ticket] = true
	result := object{"url": "ws" + strings.TrimPrefix(cmp.Or(s.app.socketBase, s.base), "http") + "/link/" + ticket}
	if s.app.socketModeOff {
		result["response_metadata"] = object{"messages": []string{"[WARN] Socket Mode is not turned on."}}
	}
	return result, nil
}

func (s *Sim) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	valid := s.tickets[r.PathValue("ticket")]
	delete(s.tickets, r.PathValue("ticket"))
	s.mu.Unlock()
	if !valid {
		http.Error(w, "invalid ticket", http.StatusUnauthorized)
		return
	}
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }} // the ticket is the proof
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	k := &socket{conn: conn}
	ctx, cancel := context.WithCancel(s.closed)
	defer func() {
		cancel()
		defer s.change()()
		s.drop(k)
	}()
	if !s.greet(k) {
		return
	}
	go s.ping(ctx, conn)
	conn.SetReadLimit(maxBody)
	pong := conn.PingHandler()
	conn.SetPingHandler(func(data string) error {
		if k.deaf.Load() {
			return nil
		}
		return pong(data)
	})
	for {
		_, message, err := conn.ReadMessage()
		if err != nil {
			return
		}
		if !k.deaf.Load() {
			s.acknowledge(message)
		}
	}
}

// greet says hello and takes the socket into use, or turns it away.
func (s *Sim) greet(k *socket) bool {
	defer s.change()() // held while writing, so that no payload overtakes the hello
	if len(s.sockets) == maxSockets {
		_ = k.write(object{"type": "disconnect", "reason": "too_many_websockets"}) // it is closed next
		return false
	}
	s.sockets = append(s.sockets, k)
	return k.write(object{
		"type": "hello", "num_connections": len(s.sockets), "connection_info": object{"app_id": AppID},
		"debug_info": object{"host": "simulator", "approximate_connection_time": 18060},
	}) == nil
}

func (s *Sim) ping(ctx context.Context, conn *websocket.Conn) {
	defer conn.Close()
	ticker := time.NewTicker(s.options.PingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if conn.WriteControl(websocket.PingMessage, []byte("simulator"), time.Now().Add(refreshGrace)) != nil {
				return
			}
		}
	}
}

// acknowledge takes an acknowledgement from any connection.
func (s *Sim) acknowledge(message []byte) {
	s.record(FromBot, "ack", message)
	var ack struct {
		EnvelopeID string          `json:"envelope_id"`
		Payload    json.RawMessage `json:"payload"`
	}
	err := json.Unmarshal(message, &ack)
	defer s.change()()
	switch waiting := s.awaited[ack.EnvelopeID]; {
	case err != nil || ack.EnvelopeID == "":
		s.violate(BadAck, "a Socket Mode message names no envelope")
	case len(message) >= maxAckBytes:
		s.violate(BadAck, "an acknowledgement of %d bytes was dropped", len(message))
	case waiting != nil:
		delete(s.awaited, ack.EnvelopeID)
		waiting <- ack.Payload
	}
}

// emit sends a payload over any one connection.
func (s *Sim) emit(ctx context.Context, p Payload) (Ack, error) {
	s.mu.Lock()
	if len(s.sockets) == 0 {
		s.mu.Unlock()
		return Ack{}, fmt.Errorf("%w: it has no Socket Mode connection and no request URL", ErrUnreachable)
	}
	k, id, answer := s.sockets[s.random.IntN(len(s.sockets))], s.newID("envelope-"), make(chan []byte, 1)
	s.awaited[id] = answer
	s.mu.Unlock()
	defer func() {
		defer s.lock()()
		delete(s.awaited, id)
	}()

	s.record(ToBot, string(p.Kind), p.JSON)
	if err := k.write(envelope(id, p)); err != nil {
		return Ack{}, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	select {
	case body := <-answer:
		if string(body) == "null" {
			body = nil
		}
		return Ack{Body: body, isJSON: true}, nil
	case <-ctx.Done():
		defer s.lock()()
		if k.retired { // the payload may never have arrived
			return Ack{}, fmt.Errorf("%w: its connection closed", ErrUnreachable)
		}
		return Ack{}, context.Cause(ctx)
	}
}

func envelope(id string, p Payload) object {
	e := object{"envelope_id": id, "type": p.Kind, "payload": json.RawMessage(p.JSON), "accepts_response_payload": p.Kind != Event}
	if p.Kind == Event {
		e["retry_attempt"], e["retry_reason"] = p.Retry, ""
		if p.Retry > 0 {
			e["retry_reason"] = "timeout"
		}
	}
	return e
}
