// Package newcmd is the command that starts a game. What it writes is the
// package starter, which is compiled and tested like any other.
package newcmd

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
)

const (
	library     = "github.com/reprise/reprise"
	goVersion   = "1.26.0"
	starterName = "starter" // the folder, and the word in it that the game's name replaces
)

//go:embed starter/*.go starter/README.md starter/shapes.txt
var starter embed.FS

// project is a game to be written.
type project struct {
	Dir    string `json:"dir"`
	Module string `json:"module"`
	local  string // a checkout of the library, or empty
}

// Command returns the command new.
func Command() *cobra.Command {
	var p project
	cmd := &cobra.Command{
		Use:     "new NAME",
		Short:   "Write a small working game, with tests, in the new folder NAME",
		Example: "  reprise new island\n  reprise new island --local ~/src/reprise",
		Args:    cmdline.Takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.Dir = filepath.Clean(args[0])
			if err := p.write(); err != nil {
				return err
			}
			if cmdline.WantsJSON(cmd) {
				return cmdline.PrintJSON(cmd.OutOrStdout(), p)
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(),
				"Wrote a game in %s. In that folder, run:\n\n  go mod tidy\n  go test\n  go run . play\n", cmdline.Text(p.Dir))
			return err
		},
	}
	cmd.Flags().StringVar(&p.Module, "module", "", "the game's module `path` (default example.com/NAME)")
	cmd.Flags().StringVar(&p.local, "local", "", "build against the checkout of Reprise in this `folder`")
	return cmd
}

func (p *project) write() error {
	files, err := p.files()
	if err != nil {
		return err
	}
	if entries, _ := os.ReadDir(p.Dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty: choose another name", p.Dir)
	}
	if err := os.MkdirAll(p.Dir, 0o777); err != nil {
		return err
	}
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(p.Dir, name), []byte(text), 0o666))
	}
	return err
}

// files returns the text of each file, by its name.
func (p *project) files() (map[string]string, error) {
	name := filepath.Base(p.Dir)
	if err := bus.CheckName("the game's name", name); err != nil {
		return nil, err
	}
	p.Module = cmp.Or(p.Module, "example.com/"+name)
	goMod, err := p.goMod()
	if err != nil {
		return nil, err
	}
	files := map[string]string{"go.mod": goMod, ".gitignore": fmt.Sprintf("/data/\n/%s\n/%[1]s.exe\n", name)}
	err = fs.WalkDir(starter, starterName, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := starter.ReadFile(path)
		files[entry.Name()] = strings.ReplaceAll(string(text), starterName, name)
		return err
	})
	return files, err
}

func (p *project) goMod() (string, error) {
	if err := module.CheckImportPath(p.Module); err != nil {
		return "", fmt.Errorf("%w: give another with --module", err)
	}
	text := fmt.Sprintf("module %s\n\ngo %s\n", p.Module, goVersion)
	if p.local == "" {
		if info, ok := debug.ReadBuildInfo(); ok {
			text += requirement(info.Main.Version)
		}
		return text, nil
	}
	checkout, err := filepath.Abs(p.local)
	theirs, _ := os.ReadFile(filepath.Join(checkout, "go.mod"))
	if err != nil || modfile.ModulePath(theirs) != library {
		return "", fmt.Errorf("--local %s is not a checkout of %s: name the folder that has its go.mod", p.local, library)
	}
	return text + requirement("v0.0.0") + fmt.Sprintf("\nreplace %s => %s\n", library, modfile.AutoQuote(checkout)), nil
}

// requirement pins the version that this program was built from. A build with
// none, or with uncommitted changes, leaves go mod tidy to take the newest.
func requirement(version string) string {
	if !semver.IsValid(version) || semver.Build(version) != "" {
		return ""
	}
	return fmt.Sprintf("\nrequire %s %s\n", library, version)
}
