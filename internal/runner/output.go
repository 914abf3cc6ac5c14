package runner

import "sync"

// A capture keeps the first MaxOutput bytes. It swallows the rest, so that a
// talkative command is neither blocked nor broken.
type capture struct {
	mu        sync.Mutex
	kept      []byte
	truncated bool
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := MaxOutput - len(c.kept)
	c.kept = append(c.kept, p[:min(room, len(p))]...)
	c.truncated = c.truncated || len(p) > room
	return len(p), nil
}

func (c *capture) result(status Status, summary string) Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Result{Status: status, Summary: summary, Output: c.kept, Truncated: c.truncated}
}
