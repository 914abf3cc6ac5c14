package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/audit"
)

// trustFlags name what a check of the log may believe.
type trustFlags struct {
	key         string
	checkpoints []string
}

func addTrustFlags(cmd *cobra.Command, whichKey string) *trustFlags {
	t := &trustFlags{}
	cmd.Flags().StringVar(&t.key, "public-key", "", whichKey+" `KEY` that 'audit key' printed, or a file that holds it")
	cmd.Flags().StringArrayVar(&t.checkpoints, "checkpoint", nil, "a `FILE` of checkpoints copied from Slack, which the log must contain; repeatable")
	return t
}

// read leaves Key empty if none was given. The command's other inputs are
// named so that standard input is not promised twice.
func (t *trustFlags) read(cmd *cobra.Command, otherInputs ...string) (opt audit.Options, err error) {
	inputs := slices.Concat(otherInputs, t.checkpoints, []string{t.key})
	if first := slices.Index(inputs, "-"); first >= 0 && slices.Contains(inputs[first+1:], "-") {
		return opt, badInput(errors.New("only one input can be standard input"))
	}
	if strings.Contains(t.key, "countersign+") {
		opt.Key, err = audit.FindPublicKey(strings.NewReader(t.key))
	} else if cmd.Flags().Changed("public-key") {
		opt.Key, err = readInput(cmd, t.key, audit.FindPublicKey)
	}
	if err != nil {
		return opt, badInput(fmt.Errorf("--public-key takes a key (countersign+…) or a file that holds one: %w", err))
	}
	for _, path := range t.checkpoints {
		found, err := readInput(cmd, path, audit.FindCheckpoints)
		if err != nil {
			return opt, badInput(fmt.Errorf("--checkpoint %s: %w", path, err))
		}
		opt.Kept = append(opt.Kept, found...)
	}
	return opt, nil
}

// orMasterKey is read, with the master key's public key if none was given.
func (t *trustFlags) orMasterKey(cmd *cobra.Command, otherInputs ...string) (audit.Options, error) {
	opt, err := t.read(cmd, otherInputs...)
	if err != nil || opt.Key != "" {
		return opt, err
	}
	signer, err := signerFromEnv()
	if err != nil {
		return opt, fmt.Errorf("there is no key to trust: give --public-key, or the master key (%w)", err)
	}
	opt.Key = signer.PublicKey()
	return opt, nil
}
