package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/gate"
	"github.com/countersign-bot/countersign/internal/signers"
	"github.com/countersign-bot/countersign/internal/text/plain"
)

func newSignersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "signers", Short: "Print a draft of the signers file, from the keys that devices have signed with", Args: cobra.NoArgs,
	}
	return hostCommand(cmd, func(host gate.Host, _ []string) error {
		people, err := host.People(cmd.Context())
		if err != nil {
			return err
		}
		lines := []string{"# A draft, for which only the server vouches. Compare each key with what its person's device shows."}
		for _, p := range people {
			for _, d := range p.Devices {
				switch line := signers.Line(p.ID, d.SigningKey); {
				case d.Weak():
					lines = append(lines, fmt.Sprintf("# %s: anybody can compute the key of the device %s", p.ID, d.Fingerprint))
				case d.SigningKey == "":
					lines = append(lines, fmt.Sprintf("# %s: the device %s has not signed yet", p.ID, d.Fingerprint))
				case p.Suspended:
					lines = append(lines, "# suspended: "+line)
				default:
					lines = append(lines, line)
				}
			}
		}
		for i, line := range lines {
			lines[i] = plain.Visible(line)
		}
		return confirm(cmd, nil, strings.Join(lines, "\n"))
	})
}
