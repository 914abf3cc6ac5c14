package slacksim

import "slices"

// app is the state of the app's installation.
type app struct {
	scopes        []string
	botTokenFault string
	socketModeOff bool
	socketBase    string // where sockets are dialled, if not at the simulator
	newEchoes     bool
}

// SetScopes changes what the bot token may do, as reinstalling the app does.
func (s *Sim) SetScopes(scopes ...string) {
	defer s.change()()
	s.app.scopes = slices.Clone(scopes)
}

// RejectBotToken answers each call that has the bot token with a code, such as
// token_expired. An empty code makes the token good again.
func (s *Sim) RejectBotToken(code string) {
	defer s.change()()
	s.app.botTokenFault = code
}

// SetSocketMode turns Socket Mode on or off. While it is off, Slack still gives
// out addresses, with a warning.
func (s *Sim) SetSocketMode(on bool) {
	defer s.change()()
	s.app.socketModeOff = !on
}

// UseNewEchoes makes every message and view that an answer hands back hold an
// element that no library knows yet.
func (s *Sim) UseNewEchoes() {
	defer s.change()()
	s.app.newEchoes = true
}

func (s *Sim) installed() app {
	defer s.lock()()
	return s.app
}

func (a app) echo(result object) {
	for _, key := range []string{"message", "view"} {
		if echo, ok := result[key].(object); ok && a.newEchoes {
			echo["blocks"] = []object{{"type": "actions", "elements": []object{{"type": "element_of_the_future"}}}}
		}
	}
}
