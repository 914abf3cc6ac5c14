package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/countersign-bot/countersign/internal/text/textfile"
)

const (
	maxFileSize = 1 << 20
	// maxExpandedSize bounds the work that anchors can multiply all the files into.
	maxExpandedSize = 4 << 20
)

// Load reads and validates the file at path, and those that it includes. See [Parse].
func Load(path string) (*Config, error) {
	return withAdvice(load(path, filepath.Dir(path), readConfig))
}

func withAdvice(c *Config, err error) (*Config, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; name the configuration with --config, or write one with 'countersign init'", err)
	}
	return c, err
}

// LoadAny is [Load] for a tool that takes an executor's file too; see [Config.Executor].
// The file may be a copy of one that belongs in dir: the files that it includes are
// those beside the copy, and its other paths start from dir.
func LoadAny(path, dir string) (*Config, error) { return withAdvice(load(path, dir, readAny)) }

// ParseAny is [Parse] for a tool that takes an executor's file too.
func ParseAny(name string, data []byte, dir string) (*Config, error) {
	return parse(name, data, dir, dir, readAny)
}

// A reader reads one kind of main file, with the files that it includes.
type reader func(root value, files included, dir string) *Config

// readAny tells the two kinds of file apart by signers, which an executor's needs and a server's cannot have.
func readAny(root value, files included, dir string) *Config {
	if root.setting("signers").absent() {
		return readConfig(root, files, dir)
	}
	return readExecutor(root, files, dir)
}

func load(path, dir string, read reader) (*Config, error) {
	data, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return parse(path, data, filepath.Dir(path), dir, read)
}

// Parse validates a configuration whose relative paths, also those of the files that
// it includes, start from dir. Its error lists every problem on a line of its own,
// as "name:line: what to do", and repeats no value that could be a secret.
func Parse(name string, data []byte, dir string) (*Config, error) {
	return parse(name, data, dir, dir, readConfig)
}

func parse(name string, data []byte, includeDir, dir string, read reader) (*Config, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d KiB", name, maxFileSize>>10)
	}
	data, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	found, budget := newProblems(name), maxExpandedSize
	var c *Config
	if root := readRoot(data, found, &budget, "'countersign init' writes a file to start from"); !root.absent() {
		if files, ok := readIncluded(root, includeDir, &budget); ok {
			c = read(root, files, dir)
		}
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return c, nil
}
