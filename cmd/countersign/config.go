package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/config"
)

// loadConfig reads the file that --config names, or standard input for "-".
func loadConfig(cmd *cobra.Command, path string) (*config.Config, error) {
	load := config.Load
	if path == "-" {
		load = func(string) (*config.Config, error) { return readConfig(cmd.InOrStdin()) }
	}
	c, err := load(path)
	if err != nil {
		return nil, badInput(err)
	}
	return c, nil
}

func readConfig(stdin io.Reader) (*config.Config, error) {
	// Parse refuses anything near this size; the bound only stops an endless stream.
	data, err := io.ReadAll(io.LimitReader(stdin, 8<<20))
	if err != nil {
		return nil, fmt.Errorf("reading standard input: %w", err)
	}
	return config.Parse("standard input", data, ".")
}
