// Bench measures Reprise beside its peers, and checks what both sides produce.
// docs/performance.md explains each row.
//
//	go -C bench run . [--quick] [--only NAME] [--json]
package main

import (
	"fmt"
	"os"
	"runtime/pprof"
	"slices"

	"github.com/spf13/cobra"
)

// rows is the table, in order.
var rows = slices.Concat(busRows, logRows, replayRows, saveRows, bootRows)

type options struct {
	json, quick     bool
	only            []string
	dir, cpuProfile string
}

func main() {
	var o options
	cmd := &cobra.Command{
		Use:          "bench",
		Short:        "Measure Reprise beside its peers",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(*cobra.Command, []string) error { return o.run() },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.json, "json", false, "print one line of JSON per row, and nothing else, on stdout")
	flags.BoolVar(&o.quick, "quick", false, "fewer rounds and shorter streams, to finish within three minutes")
	flags.StringSliceVar(&o.only, "only", nil, "run only the rows with these `names`")
	flags.StringVar(&o.dir, "dir", "", "the `folder` for scratch files, which should be on a real disk (default: the temporary folder)")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile to this `file`, with the tags row and side")
	if cmd.Execute() != nil {
		os.Exit(2)
	}
}

func (o *options) run() error {
	chosen, err := choose(rows, o.only, func(r row) string { return r.name })
	if err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp(o.dir, "reprise-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if o.cpuProfile != "" {
		file := must(os.Create(o.cpuProfile))
		defer file.Close()
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	var results []result
	for _, r := range chosen {
		results = append(results, r.measure(o.quick))
		if o.json {
			printJSON(results[len(results)-1])
		}
	}
	if !o.json {
		fmt.Println(rowTable(results).text())
		fmt.Print(besideTable(results).text())
	}
	return nil
}

// choose returns the items with the given names, or all if none is given.
func choose[T any](items []T, names []string, nameOf func(T) string) ([]T, error) {
	var known []string
	for _, item := range items {
		known = append(known, nameOf(item))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("--only %q: the names are %v", name, known)
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return len(names) > 0 && !slices.Contains(names, nameOf(item)) }), nil
}
