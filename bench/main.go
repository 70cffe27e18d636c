// Bench measures Reprise beside its peers, and checks what both sides produce.
// docs/performance.md explains each row.
//
//	go -C bench run . [--colony | --also | --wide] [--quick] [--only NAME] [--json]
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/cli"
)

// rows is the table, in order.
var rows = slices.Concat(colonyRows, saveRows, busRows, slowDiskRows, logRows, replayRows, bootRows, clusterRows, watchRows)

type options struct {
	json, quick, colony, also, wide bool
	only                            []string
	dir, docs                       string
}

func main() {
	if os.Getenv(asGame) != "" {
		cli.Main(horde.Game(monsters))
	}
	if len(os.Args) == 3 && os.Args[1] == asColony {
		performColonyRun(os.Args[2])
		return
	}
	orders = horde.Orders(distinct, monsters)
	if len(os.Args) == 5 && os.Args[1] == asSlowDisk {
		measureForParent(os.Args[2], os.Args[3], os.Args[4] == "true")
		return
	}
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
	flags.BoolVar(&o.quick, "quick", false, "fewer rounds and less data")
	flags.BoolVar(&o.colony, "colony", false, "measure the colony against its limits in place of the table")
	flags.BoolVar(&o.also, "also", false, "measure scaling, memory, idleness and frame times in place of the table")
	flags.BoolVar(&o.wide, "wide", false, "time every feature at three sizes in place of the table")
	flags.StringSliceVar(&o.only, "only", nil, "run only what has one of these `names`")
	flags.StringVar(&o.docs, "docs", "", "write the figures into performance.md in this `folder`, and the README above it: those of --colony, or else of the table, --colony and --also")
	flags.StringVar(&o.dir, "dir", "", "the `folder` for scratch files, which should be on a real disk (default: the temporary folder)")
	flags.StringVar(&profiles.dir, "profiles", "", "write a CPU profile of each timed piece of Reprise's work into this `folder`")
	cmd.MarkFlagsMutuallyExclusive("also", "wide", "docs")
	cmd.MarkFlagsMutuallyExclusive("also", "wide", "colony")
	cmd.MarkFlagsMutuallyExclusive("only", "docs")
	if cmd.Execute() != nil {
		os.Exit(2)
	}
}

func (o *options) run() (err error) {
	if scratch, err = os.MkdirTemp(o.dir, "reprise-bench-"); err != nil {
		return err
	}
	defer cleanUp()
	cleanUpOnInterrupt()
	switch {
	case o.also:
		_, err = runAll(o, points, alsoTable)
	case o.wide:
		_, err = runAll(o, features, wideTable)
	case o.docs != "":
		err = o.writeDocs()
	case o.colony:
		_, err = runAll(o, colonyPoints, colonyTable)
	default:
		_, err = runAll(o, rows, rowTable, besideTable)
	}
	return err
}

// benchmark is a row, a point or a feature. Its figures are of type F.
type benchmark[F any] interface {
	fmt.Stringer
	measure(quick bool) []F
}

// runAll measures the benchmarks that the options choose, and prints their figures.
func runAll[F any, B benchmark[F]](o *options, all []B, tables ...func([]F) table) (figures []F, err error) {
	for _, name := range o.only {
		if !slices.ContainsFunc(all, func(b B) bool { return b.String() == name }) {
			return nil, fmt.Errorf("--only %q: the names are %v", name, all)
		}
	}
	for _, b := range all {
		if len(o.only) > 0 && !slices.Contains(o.only, b.String()) {
			continue
		}
		start := time.Now()
		for _, figure := range b.measure(o.quick) {
			if figures = append(figures, figure); o.json {
				check(json.NewEncoder(os.Stdout).Encode(figure))
			}
		}
		fmt.Fprintf(os.Stderr, "%-11s took %s\n", b, span(time.Since(start).Seconds()))
	}
	out := os.Stdout
	if o.json {
		out = os.Stderr
	}
	for _, table := range tables {
		fmt.Fprint(out, table(figures).text())
	}
	return figures, nil
}
