package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
	"github.com/countersign-bot/countersign/internal/text/textfile"
)

// openInput opens a file, or standard input for "-".
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, badInput(err)
	}
	return f, nil
}

const standardInput = "standard input"

// loadConfig reads the server's file that --config names, or standard input for "-".
func loadConfig(cmd *cobra.Command, path string) (*config.Config, error) {
	c, err := loadAnyConfig(cmd, path)
	if err == nil && c.Executor != nil {
		return nil, badInput(errors.New("that is an executor's configuration, and this command needs the server's"))
	}
	return c, err
}

// loadAnyConfig is loadConfig for a command that takes an executor's file too.
func loadAnyConfig(cmd *cobra.Command, path string) (*config.Config, error) {
	c, err := readConfig(cmd, path, filepath.Dir(path))
	if err != nil {
		return nil, badInput(err)
	}
	return c, nil
}

// readConfig reads either kind of file, or standard input for "-". Its relative paths start from dir.
func readConfig(cmd *cobra.Command, path, dir string) (*config.Config, error) {
	if path != "-" {
		return config.LoadAny(path, dir)
	}
	// ParseAny refuses anything near this size; the bound only stops an endless stream.
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), 8<<20))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", standardInput, err)
	}
	return config.ParseAny(standardInput, data, dir)
}

// readInput parses a file or standard input. Its errors leave out the path,
// where a secret may have been pasted.
func readInput[T any](cmd *cobra.Command, path string, parse func(io.Reader) (T, error)) (parsed T, err error) {
	f, err := openInput(cmd, path)
	if err == nil {
		defer f.Close()
		parsed, err = parse(f)
	}
	return parsed, textfile.Cause(err)
}

// parseArgument parses arg, or standard input if arg is "-".
func parseArgument[T any](cmd *cobra.Command, arg, name string, parse func(string) (T, error)) (parsed T, err error) {
	if arg != "-" {
		return parse(arg)
	}
	if f, ok := cmd.InOrStdin().(*os.File); ok && isTerminal(f) {
		// A paste may have been wrapped, so its first line break does not end it.
		cmd.PrintErrf("Give the %s, then press Enter and Ctrl-D (on Windows, Ctrl-Z and Enter):\n", name)
	}
	const limit = 16 << 10
	input, err := textfile.Read(cmd.InOrStdin(), limit)
	if err != nil {
		return parsed, fmt.Errorf("%s: %w", standardInput, err)
	}
	return parse(string(input))
}
