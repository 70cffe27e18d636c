package replaycmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/internal/tools/testgen"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

func testCommand(game *lifecycle.Game) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test LOG",
		Short: "Write a short log as a Go test",
		Long: `Write a short log as a Go test, which gives the game the log's inputs up to its
first fault. It fails while that fault is there. It is written for the package in
the folder of the file, or without one for the package in this folder. If it needs
the log, that is copied into testdata beside the file.`,
		Example: `  GAME replay shrink report.zip -o small.rlog
  GAME replay test small.rlog -o lost_gold_test.go`,
		Args: cmdline.Takes(1, 1),
	}
	between := addRange(cmd)
	file := cmd.Flags().StringP("output", "o", "", "write this `file`, whose name ends in _test.go and names the test")
	expression := cmd.Flags().String("game", "", "a Go `expression` for the game, if the source has no variable or plain function for it")
	force := cmd.Flags().Bool("force", false, "replace the files if they exist")
	cmd.RunE = onLog(func(cmd *cobra.Command, log *replay.Log, _ []string) (err error) {
		o := testgen.Options{Dir: ".", Game: *expression, Log: filepath.ToSlash(cmd.Flags().Arg(0))}
		if *file != "" {
			o.Dir, o.File = filepath.Dir(*file), filepath.Base(*file)
			name, isTest := strings.CutSuffix(o.File, "_test.go")
			if o.Log = "testdata/" + name + layout.LogExt; !isTest {
				return fmt.Errorf("--output %s: go test reads only files whose names end in _test.go", *file)
			}
		}
		if o.From, o.To, err = between(log); err != nil {
			return err
		}
		if o.From == 0 && o.To == 0 && log.Header().Find == nil {
			if log, err = crashedOrSelf(cmd, log); err != nil {
				return err
			}
			defer log.Close()
		}
		test, err := testgen.Write(cmd.Context(), game, log, o)
		if err == nil && *file != "" {
			err = writeTest(test, log, o, *force)
		}
		if err != nil {
			return err
		}
		for _, note := range test.Notes {
			warn(cmd, "%s", note)
		}
		return output(cmd, test, func(p *printer) error { return p.test(test, o) })
	})
	return cmd
}

// crashedOrSelf opens the session before a log if that died inside a step, as the report of a crash
// is made after it. Otherwise it opens the log again.
func crashedOrSelf(cmd *cobra.Command, log *replay.Log) (*replay.Log, error) {
	died, err := lookup.RecentCrash(log)
	if err != nil {
		return nil, err
	}
	if died == nil || died.Session == log.Header().Session {
		return log.Session(lookup.Kept(log).Name)
	}
	warn(cmd, "%v, so the test is of that session; for the one after it, add --from start", died)
	return log.Session(died.Session)
}

func (p *printer) test(test *testgen.Test, o testgen.Options) error {
	if o.File == "" {
		_, err := p.WriteString(test.Source)
		return err
	}
	p.printf("wrote %s to %s", test.Name, cmdline.Text(filepath.Join(o.Dir, o.File)))
	if test.NeedsLog {
		p.printf("it reads %s, a copy of the log", cmdline.Text(filepath.Join(o.Dir, o.Log)))
	}
	if test.Fault == "" {
		p.printf("the log shows no fault, so end the test with a check of your own")
	}
	return nil
}

// writeTest changes no file unless it may write both.
func writeTest(test *testgen.Test, log *replay.Log, o testgen.Options, force bool) error {
	paths := []string{filepath.Join(o.Dir, o.File)}
	if test.NeedsLog {
		paths = append(paths, filepath.Join(o.Dir, o.Log))
	}
	for _, path := range paths {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !force {
			return fmt.Errorf("%s exists: choose another name, or add --force", path)
		}
	}
	if test.NeedsLog {
		if err := copyLog(log, paths[1]); err != nil {
			return err
		}
	}
	return os.WriteFile(paths[0], []byte(test.Source), 0o666)
}

func copyLog(log *replay.Log, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	copied, err := os.Create(path + ".tmp") // path may be the very log
	if err != nil {
		return err
	}
	defer os.Remove(copied.Name())
	kept := lookup.Kept(log)
	if err := errors.Join(kept.Shelf.CopyLog(copied, kept.Name, log.Info()), copied.Close()); err != nil {
		return err
	}
	return os.Rename(copied.Name(), path)
}
