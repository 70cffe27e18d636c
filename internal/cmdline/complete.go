package cmdline

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Offer returns the words that could complete what is typed and are safe to print, once each.
func Offer(typed string, words []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(words))), func(word string) bool {
		return !strings.HasPrefix(word, typed) || word == "" || word != Text(word)
	})
}

// Complete completes a command's first argument as a file, and anything later
// with the words that are found in that argument.
func Complete(words func(cmd *cobra.Command, arg string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return Offer(typed, words(cmd, args[0])), cobra.ShellCompDirectiveNoFileComp
	}
}

// CompleteFlag is [Complete] for a flag's value.
func CompleteFlag(cmd *cobra.Command, flag string, words func(cmd *cobra.Command, arg string) []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, Complete(words)) // the flag exists
}
