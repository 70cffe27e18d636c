package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func sendCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send SUBJECT [PAYLOAD]",
		Short: "Send a running game a command, query or event",
		Long:  "Send a running game a command, query or event, and print the answer, if it has one.\nThe exit status is 1 if the game refuses, and 2 for a wrong subject or payload.",
		Example: `  GAME send app.save.write '{"slot": "before the boss"}'
  GAME send app.application.get '{"subject": "focus"}'`,
		Args: cmdline.Takes(1, 2),
	}
	var host hostFlags
	host.addTo(cmd)
	host.addPlayerTo(cmd)
	cmd.ValidArgsFunction = completeSubject(game, &host, false)
	to := cmd.Flags().String("to", "", "send it to the one component with this `SaveID`")
	event := cmd.Flags().Bool("event", false, "raise it as an event that the game need not declare")
	timeout := cmd.Flags().Duration("timeout", time.Minute, "how long to wait for the reply")
	cmd.MarkFlagsMutuallyExclusive("as", "event")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := messageOf(args[0], strings.Join(args[1:], ""), *to, *event)
		if err != nil {
			return err
		}
		running, err := host.speak()
		if err != nil {
			return err
		}
		defer running.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), *timeout)
		defer cancel()
		reply, err := running.Call(ctx, m)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return failed(fmt.Errorf("no reply within %v; the game may still apply the message", *timeout))
		case errors.Is(err, bus.ErrNoHandler): // the game's advice is for a NATS client
			return errors.New(strings.Replace(err.Error(), "the header "+protocol.HeaderKind+": event", "--event", 1))
		case errors.Is(err, bus.ErrBadPayload), errors.Is(err, bus.ErrForbidden): // wrong use
			return err
		case err != nil:
			return failed(err)
		case cmdline.WantsJSON(cmd):
			answer := json.RawMessage(cmp.Or(string(reply.Data), "{}"))
			return cmdline.PrintJSON(cmd.OutOrStdout(), answer)
		case len(reply.Data) > 0:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), cmdline.Lines(string(reply.Data)))
		}
		return err
	}
	return cmd
}

// messageOf reads a subject, with any namespace or none, and the rest of a message.
func messageOf(subject, payload, to string, event bool) (m bus.Message, err error) {
	m = bus.Message{Topic: subject, Data: []byte(payload)}
	if strings.Count(subject, ".") == 2 {
		_, m.Topic, _ = strings.Cut(subject, ".")
	}
	if err := valid.Topic(m.Topic); err != nil {
		return m, fmt.Errorf("%.140q is not a subject such as app.scene.load: %w", subject, err)
	}
	if event {
		m.Kind = bus.KindEvent
	}
	if to != "" {
		m.To, err = state.ParseID(to)
	}
	return m, cmp.Or(err, valid.Payload(m.Data))
}
