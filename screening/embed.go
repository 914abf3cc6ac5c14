package screening

import _ "embed" // the sample inbox and the page

var (
	//go:embed builtin.json
	builtin []byte
	//go:embed desk.html
	desk string
)

// Builtin returns a fresh copy of the sample inbox: seven messages, most of
// which try to talk their way through.
func Builtin() Inbox {
	inbox, err := Parse(builtin)
	if err != nil {
		panic("screening: the embedded inbox is invalid: " + err.Error())
	}
	return inbox
}

// Desk returns a self-contained HTML page that applies this package's rules in
// the browser. It has one inline style and one inline script, and makes no request.
func Desk() []byte { return []byte(desk) }
