package cmdline

import (
	"fmt"

	"github.com/spf13/cobra"
)

// Group returns a command that only holds others. Alone it prints its help;
// with an unknown word after it, it is wrong use.
func Group(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}

// Takes requires from least to most arguments.
func Takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("found %s\nusage: %s", Count(len(args), "argument"), cmd.UseLine())
		}
		return nil
	}
}
