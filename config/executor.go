package config

import (
	"path/filepath"
	"time"
)

// An Executor is the valid configuration of "countersign executor", or of a
// service that checks signatures itself. docs/signed.md describes it.
type Executor struct {
	Dir        string // the file's folder, absolute; commands run in it
	Site       string
	Listen     string
	Signers    string // an absolute path
	Database   string // an absolute path; a service needs none
	Groups     map[GroupName]Group
	Operations map[OperationName]*ExecutorOperation

	Name    ExecutorName    // if it has one, it takes only the operations that name it
	Skipped []OperationName // the operations in its files that do not name it
	Secret  string          // name of the variable that holds the webhooks' signing secret
	Settled []string        // the ids of requests whose failed reverts somebody has made good by hand
}

// An ExecutorOperation is an operation whose steps are all commands. It has no Run
// if the file is that of a service that checks signatures itself.
type ExecutorOperation struct {
	Operation
	MaxAge    time.Duration       // of a signature
	Pipelines map[string][]UserID // the holders of each "token:NAME" that may ask without signing

	// ServerOnly names the settings that the file has and that no signature can show, such as delay.
	ServerOnly []string
	// ServerDelay is the longest veto window that the file gives. The delays in Operation
	// are zero, since the server has waited them out before it calls the executor.
	ServerDelay time.Duration
}

// LoadExecutor is [Load] for an executor's file.
func LoadExecutor(path string) (*Executor, error) {
	c, err := load(path, filepath.Dir(path), readExecutor)
	if err != nil {
		return nil, err
	}
	return c.Executor, nil
}
