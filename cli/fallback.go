package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
)

// This file points the tools at the files of a game that was started by a double-click.

// readers are the tools that change nothing in a data folder or its game. Only they may guess at a folder.
var readers = []string{
	"url", "status", "report", "view",
	"save ls", "save show", "save diff", "save check", "save export",
	"replay ask", "replay blame", "replay cat", "replay debug", "replay diff", "replay info",
	"replay publish", "replay state", "replay verify", "replay why",
}

// addFallback makes the tools under a command mind this user's folder when there is no ./data.
func (p *program) addFallback(parent *cobra.Command) {
	for _, tool := range parent.Commands() {
		p.addFallback(tool)
		_, name, _ := strings.Cut(tool.CommandPath(), " ")
		switch reads := slices.Contains(readers, name); {
		case tool.RunE == nil || tool.Hidden || tool.HasSubCommands():
		case reads && strings.Contains(tool.Use, "LOG"):
			p.fallBackForLog(tool)
		case tool.Flag("dir") != nil:
			p.fallBackForDir(tool, reads)
		}
	}
}

// fallBackForDir is for a tool that takes --dir.
func (p *program) fallBackForDir(tool *cobra.Command, reads bool) {
	choose := func(cmd *cobra.Command, say io.Writer) {
		if dir := cmd.Flag("dir"); !dir.Changed && !cmd.Flags().Changed("url") {
			_ = dir.Value.Set(p.dataFolder(reads, say)) // it takes any text
		}
	}
	run, complete := tool.RunE, tool.ValidArgsFunction
	tool.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || !reads || slices.ContainsFunc(args, isMissing) { // a slot's file needs no folder
			choose(cmd, cmd.ErrOrStderr())
		}
		return run(cmd, args)
	}
	if complete != nil {
		tool.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			choose(cmd, io.Discard)
			return complete(cmd, args, typed)
		}
	}
}

// fallBackForLog lets a tool's first argument, a LOG, be left out.
func (p *program) fallBackForLog(tool *cobra.Command) {
	check, run := tool.Args, tool.RunE
	tool.Use = strings.Replace(tool.Use, " LOG", " [LOG]", 1)
	tool.Args = func(cmd *cobra.Command, args []string) error {
		if lacksLog(cmd, args) && check(cmd, append([]string{defaultDir}, args...)) == nil {
			return nil
		}
		return check(cmd, args)
	}
	tool.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed("dir"):
		case lacksLog(cmd, args):
			args = append([]string{p.dataFolder(true, cmd.ErrOrStderr())}, args...)
		case args[0] == defaultDir: // a folder that was named is never swapped for another
			p.dataFolder(false, cmd.ErrOrStderr())
		}
		return run(cmd, args)
	}
}

// lacksLog reports whether the arguments begin with what follows the LOG.
func lacksLog(cmd *cobra.Command, args []string) bool {
	switch name := cmd.Name(); {
	case len(args) == 0:
		return true
	case name == "why": // SEQ
		return len(args) == 1 && json.Valid([]byte(args[0]))
	case name == "ask": // SUBJECT [PAYLOAD]
		return len(args) == 1 && isMissing(args[0]) || len(args) == 2 && json.Valid([]byte(args[1]))
	}
	return false
}

// dataFolder returns the folder for a tool that was given none. That is ./data, unless
// there is none, the tool may guess, and this user has just one folder that could be meant.
func (p *program) dataFolder(guess bool, say io.Writer) string {
	if !isMissing(defaultDir) {
		return defaultDir
	}
	dirs, _ := p.userFolders() // then there is nothing to fall back on
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return !isFolder(filepath.Join(dir, "sessions")) && !isFolder(filepath.Join(dir, "saves"))
	})
	switch {
	case len(dirs) == 0:
	case len(dirs) == 1 && guess:
		fmt.Fprintf(say, "There is no ./%s, so this reads %s\n", defaultDir, cmdline.Text(dirs[0]))
		return dirs[0]
	default:
		fmt.Fprintf(say, "There is no ./%s. For a game that this user has played, name its folder:\n", defaultDir)
		for _, dir := range dirs {
			fmt.Fprintf(say, "  %s\n", cmdline.Text(dir))
		}
	}
	return defaultDir
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
