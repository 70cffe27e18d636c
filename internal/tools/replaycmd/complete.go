package replaycmd

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bus"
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

// inLog makes find look in the LOG that has been typed. It finds nothing in one that does not open.
func inLog[T any](find func(*cobra.Command, *replay.Log) []T) func(*cobra.Command, string) []T {
	return func(cmd *cobra.Command, path string) []T {
		log, err := replay.Open(path)
		if err != nil {
			return nil
		}
		defer log.Close()
		return find(cmd, log)
	}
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
		return slices.Collect(maps.Keys(seen))
	}
}

var (
	subjects = sample((*replay.Message).Subject)
	sources  = sample(func(m *replay.Message) string { return m.Source })
	queries  = sample(func(m *replay.Message) string {
		if m.Kind != bus.KindQuery {
			return ""
		}
		return m.Subject()
	})
)

// lastRecords returns the records at the log's end, or none.
func lastRecords(cmd *cobra.Command, log *replay.Log) []state.Record {
	s, err := log.StateAt(cmd.Context(), log.Info().LastSeq)
	if err != nil {
		return nil
	}
	return s.Records
}

func components(cmd *cobra.Command, log *replay.Log) []string {
	return cmdline.Names(lastRecords(cmd, log))
}
