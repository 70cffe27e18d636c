package vet

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/tools/go/analysis"
	driver "golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/reprise/reprise/internal/cmdline"
)

// finding is one line of the command's output.
type finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Command returns the command vet.
func Command() *cobra.Command {
	var tags string
	cmd := &cobra.Command{
		Use:   "vet [PACKAGES]",
		Short: "Find code in hooks and handlers that would not replay",
		Long: `Vet reads a game's source. In hooks, handlers, migrations and all that they call,
it finds the wall clock, global randomness, goroutines, map ranges whose order
matters and writes to globals. It exits with 1 if there are any.

PACKAGES are as for go build; the default is ./...
To accept a finding, put "//reprise:ignore REASON" on its line or above it.`,
		Example: "  reprise vet\n  reprise vet --json ./game/...",
		RunE: func(cmd *cobra.Command, patterns []string) error {
			if len(patterns) == 0 {
				patterns = []string{"./..."}
			}
			loaded, err := load(cmd.Context(), tags, patterns)
			if err != nil {
				return err
			}
			findings, err := check(loaded)
			if err != nil {
				return err
			}
			return show(cmd.OutOrStdout(), findings, cmdline.WantsJSON(cmd))
		},
	}
	cmd.Flags().StringVar(&tags, "tags", "", "build tags, separated by commas")
	return cmd
}

func check(loaded []*packages.Package) ([]finding, error) {
	graph, err := driver.Analyze([]*analysis.Analyzer{Analyzer}, loaded, nil)
	if err != nil {
		return nil, err
	}
	var findings []finding
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, fmt.Errorf("%s: %w", action.Package.PkgPath, action.Err)
		}
		for _, d := range action.Diagnostics {
			at := action.Package.Fset.Position(d.Pos)
			findings = append(findings, finding{shortPath(at.Filename), at.Line, at.Column, d.Category, d.Message})
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return findings, nil
}

// shortPath makes a path under the working folder relative.
func shortPath(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func show(w io.Writer, findings []finding, asJSON bool) (err error) {
	for _, f := range findings {
		if asJSON {
			err = cmdline.PrintJSON(w, f)
		} else {
			_, err = fmt.Fprintf(w, "%s:%d:%d: %s\n", cmdline.Text(f.File), f.Line, f.Column, cmdline.Text(f.Message))
		}
		if err != nil {
			return err
		}
	}
	if len(findings) > 0 {
		return cmdline.ErrDiffers
	}
	return nil
}
