package main

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/internal/responder"
	"github.com/countersign-bot/countersign/internal/responder/terminal"
	"github.com/countersign-bot/countersign/internal/secret"
	"github.com/countersign-bot/countersign/internal/text/plain"
	"github.com/countersign-bot/countersign/verify"
)

const serverVariable = "COUNTERSIGN_URL"

func newRespondCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "respond CHALLENGE", Short: "Show a challenge and print the code that answers it",
		Long: "Show a challenge, ask for the daily password, and print the code. CHALLENGE is\n" +
			"the cs1.… text from Slack, a whole responder link, or - for standard input.\n\n" +
			"An approver can --send the answer to the server at " + serverVariable + " instead.\n" +
			"Requests and built-in operations are answered in Slack. Long texts are fetched\nfrom that server too.\n\n" + passphraseHelp,
		Example: "  countersign respond cs1.eyJzaXRl…\n  countersign respond --send cs1.eyJzaXRl…\n" +
			"  countersign respond --page --server https://countersign.example.com > index.html",
	}
	keyFlag(cmd)
	passwordStdin := cmd.Flags().Bool("password-stdin", false, "read the daily password from standard input")
	page := cmd.Flags().Bool("page", false, "write the responder page to standard output")
	server := cmd.Flags().String("server", "", "with --page, the `URL` of the server to which the page sends approvals")
	send := cmd.Flags().Bool("send", false, "send an approval to the server")
	sign := cmd.Flags().Bool("sign", false, "print the long answer in place of the code")
	cmd.MarkFlagsMutuallyExclusive("page", "send", "sign")
	cmd.MarkFlagsMutuallyExclusive("page", "key")
	cmd.MarkFlagsMutuallyExclusive("page", "password-stdin")
	// Cobra's own checks would quote a stray argument, which may be the password.
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed("server") && !*page:
			return errors.New("--server goes with --page; --send takes the address from " + serverVariable)
		case cmd.Flags().Changed("server") && *server == "":
			return errors.New("--server needs the server's address")
		case *page && len(args) != 0:
			return errors.New("--page takes no challenge")
		case !*page && len(args) != 1:
			return errors.New("give one challenge, in quotes if it spans lines")
		case *passwordStdin && !*page && args[0] == "-":
			return errors.New("standard input can hold the challenge or the password, not both")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *page {
			return writePage(cmd, *server)
		}
		challenge, password, err := readChallenge(cmd, args[0], *passwordStdin)
		if err != nil {
			return badInput(err)
		}
		var route *url.URL
		if *send {
			if route, err = answersRoute(challenge); err != nil {
				return badInput(err)
			}
		}
		file, _, err := readDeviceKey(cmd)
		if err != nil {
			return err
		}
		session := terminalSession(cmd)
		session.Texts = func(challenge verify.Challenge) (verify.Texts, error) {
			route, err := serverRoute()
			if err != nil {
				return nil, err
			}
			return terminal.FetchTexts(cmd.Context(), route, challenge)
		}
		confirmed, err := session.Confirm(file, challenge, password)
		switch {
		case err != nil:
			return terminalError(err)
		case *send:
			return sendAnswer(cmd, route, confirmed)
		case *sign:
			return printAnswer(cmd, confirmed.Long)
		}
		return printAnswer(cmd, confirmed.Code)
	}
	return cmd
}

func writePage(cmd *cobra.Command, server string) error {
	page, err := responder.For(server)
	if err != nil {
		return badInput(fmt.Errorf("--server %w", err))
	}
	_, err = cmd.OutOrStdout().Write(page.HTML)
	return err
}

// readChallenge returns no password unless standard input holds it.
func readChallenge(cmd *cobra.Command, arg string, passwordStdin bool) (challenge verify.Challenge, password *verify.Password, err error) {
	if passwordStdin {
		typed, err := parseArgument(cmd, "-", "daily password", verify.ParsePassword)
		if err != nil {
			return challenge, nil, err
		}
		password = &typed
	}
	challenge, err = parseArgument(cmd, arg, "challenge", verify.ParseChallenge)
	return challenge, password, err
}

func printAnswer[T interface{ Reveal() string }](cmd *cobra.Command, compute func() (T, error)) error {
	answer, err := compute()
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), answer.Reveal())
	}
	return err
}

// answersRoute returns where to post the challenge's answer.
func answersRoute(challenge verify.Challenge) (*url.URL, error) {
	payload, err := challenge.Payload()
	if err != nil {
		return nil, err
	}
	if !payload.Postable() {
		return nil, errors.New("requests and built-in operations are answered in Slack; leave out --send, and type the code there")
	}
	return serverRoute()
}

func serverRoute() (*url.URL, error) {
	server, err := secret.FromEnv(serverVariable)
	if err != nil {
		return nil, err
	}
	route, err := responder.AnswersURL(server.Reveal())
	if err != nil {
		return nil, fmt.Errorf("%s %w", serverVariable, err)
	}
	return route, nil
}

// sendAnswer falls back to printing the code, unless the server has refused the answer.
func sendAnswer(cmd *cobra.Command, route *url.URL, confirmed terminal.Confirmed) error {
	answer, err := confirmed.Long()
	if err != nil {
		return err
	}
	standing, err := terminal.Send(cmd.Context(), route, answer)
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Approved %s. %s\n", plain.Visible(answer.Request), standing)
		return err
	}
	if errors.Is(err, terminal.ErrRefused) {
		return err
	}
	return errors.Join(
		fmt.Errorf("%w; check %s and send it again, or choose Approve in Slack and type the code above", err, serverVariable),
		printAnswer(cmd, confirmed.Code))
}
