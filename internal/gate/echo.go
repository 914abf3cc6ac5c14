package gate

// SafeToRepeat reports whether typed text may be shown back to its author, as
// when a form is filled in from a command.
func (g *Gate) SafeToRepeat(typed string) bool {
	return !g.newView(nil).holdsPassword(typed) && !tokenSecret.MatchString(typed)
}
