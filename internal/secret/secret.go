// Package secret holds values that must never be printed.
package secret

import (
	"fmt"
	"io"
	"log/slog"
)

const redacted = "[redacted]"

// A Value redacts itself under fmt, slog and JSON. It keeps its content in a
// closure, which reflection cannot open, so it is safe in unexported fields too.
type Value[T any] struct{ get func() T }

// New hides v.
func New[T any](v T) Value[T] { return Value[T]{func() T { return v }} }

// Reveal returns the content, or the zero T if there is none.
func (v Value[T]) Reveal() T {
	if v.get == nil {
		var zero T
		return zero
	}
	return v.get()
}

// Format implements [fmt.Formatter] for every verb.
func (Value[T]) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue implements [slog.LogValuer].
func (Value[T]) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText implements [encoding.TextMarshaler], and so covers JSON.
func (Value[T]) MarshalText() ([]byte, error) { return []byte(redacted), nil }
