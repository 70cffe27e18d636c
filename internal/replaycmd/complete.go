package replaycmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// sampleSize is how many of a log's last messages are read to complete a word.
const sampleSize = 50_000

// completeFlag offers fixed words for a flag.
func completeFlag(cmd *cobra.Command, flag string, words ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// completeFlagFromLog offers words from the LOG that has been typed.
func completeFlagFromLog(cmd *cobra.Command, flag string, words func(*cobra.Command, *replay.Log) []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, fromLog(words)) // the flag exists
}

// fromLog completes the first argument as a file, and later ones with words from it.
func fromLog(words func(*cobra.Command, *replay.Log) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		log, err := replay.Open(args[0])
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer log.Close()
		return startingWith(typed, words(cmd, log)), cobra.ShellCompDirectiveNoFileComp
	}
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return !strings.HasPrefix(word, typed) || word == "" || word != cmdline.Text(word)
	})
}

// sample lists what word makes of the log's last messages.
func sample(word func(*replay.Message) string) func(*cobra.Command, *replay.Log) []string {
	return func(cmd *cobra.Command, log *replay.Log) []string {
		last, seen := log.Info().LastSeq, map[string]bool{}
		for m, err := range log.Messages(cmd.Context(), replay.Filter{From: last - min(last, sampleSize)}) {
			if err == nil {
				seen[word(m)] = true
			}
		}
		return slices.Sorted(maps.Keys(seen))
	}
}

var (
	subjects = sample((*replay.Message).Subject)
	sources  = sample(func(m *replay.Message) string { return m.Source })
)

// ofRecords lists what words makes of the records at the log's end.
func ofRecords(words func(state.Record) []string) func(*cobra.Command, *replay.Log) []string {
	return func(cmd *cobra.Command, log *replay.Log) (all []string) {
		if s, err := log.StateAt(cmd.Context(), log.Info().LastSeq); err == nil {
			for _, r := range s.Records {
				all = append(all, words(r)...)
			}
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
}

var (
	components = ofRecords(func(r state.Record) []string { return []string{r.Type, r.ID.String()} })
	types      = ofRecords(func(r state.Record) []string { return []string{r.Type} })
	scenes     = ofRecords(func(r state.Record) []string { return []string{r.Scene} })
)
