package pgtest

import (
	"os"
	"strconv"
)

// ClientEnv returns a whole environment in which psql and PostgreSQL's other
// clients are found, and reach this server as its superuser.
func (s *Server) ClientEnv() []string {
	return []string{s.Path(), "PGHOST=127.0.0.1", "PGPORT=" + strconv.Itoa(s.port), "PGUSER=postgres", "PGPASSWORD=" + s.password}
}

// Path returns a PATH variable that begins with the server's own programs.
func (s *Server) Path() string {
	return "PATH=" + s.bin + string(os.PathListSeparator) + os.Getenv("PATH")
}
