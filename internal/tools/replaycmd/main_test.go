package replaycmd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cmdline"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
)

// childVariable makes the test binary a build of the game that has a fatal fault.
const childVariable = "REPLAYCMD_TEST_CHILD"

var sound = cave.Rules{Version: "1.2.0"}.Game()

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	game := cave.Rules{Fatal: true}.Game()
	if os.Args[1] != "fall" {
		os.Exit(execute(context.Background(), game, os.Stdin, os.Stdout, os.Stderr, os.Args[1:]))
	}
	node, err := reprise.Open(game, reprise.Options{Dir: os.Args[2], Offline: true})
	if err == nil {
		err = cave.Walk.Call(context.Background(), node, cave.Amount{N: 3})
	}
	if err == nil {
		err = cave.Fall.Call(context.Background(), node, bus.None{})
	}
	panic(fmt.Sprint("the process should have ended: ", err))
}

func execute(ctx context.Context, game *lifecycle.Game, in io.Reader, out, errs io.Writer, args []string) (status int) {
	root := &cobra.Command{Use: "cave", SilenceErrors: true, SilenceUsage: true}
	cmdline.AddJSONFlag(root)
	root.AddCommand(Commands(game)...)
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errs)
	err := root.ExecuteContext(ctx)
	if err != nil {
		fmt.Fprintln(errs, err)
	}
	return cmdline.ExitCode(err)
}

// outcome is what a command did.
type outcome struct {
	t         *testing.T
	status    int
	out, errs string
}

func words(args []any) (text []string) {
	for _, arg := range args {
		text = append(text, fmt.Sprint(arg))
	}
	return text
}

// run runs a command in this process. A nil game is the toolbox.
func run(t *testing.T, game *lifecycle.Game, args ...any) outcome {
	return runWith(t, game, "", args...)
}

func runWith(t *testing.T, game *lifecycle.Game, input string, args ...any) outcome {
	var out, errs bytes.Buffer
	status := execute(t.Context(), game, strings.NewReader(input), &out, &errs, words(args))
	return outcome{t, status, out.String(), errs.String()}
}

// spawn runs a command in a process of its own.
func spawn(t *testing.T, environment string, args ...any) outcome {
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), os.Args[0], words(args)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), childVariable+"=1", environment), &out, &errs
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the status is the result
	return outcome{t, cmd.ProcessState.ExitCode(), out.String(), errs.String()}
}

func (o outcome) exits(status int) outcome {
	o.t.Helper()
	require.Equal(o.t, status, o.status, "%s%s", o.out, o.errs)
	return o
}

type object = map[string]any

// lines decodes output that must be nothing but JSON objects, one to a line.
func (o outcome) lines() (objects []object) {
	o.t.Helper()
	for line := range strings.Lines(o.out) {
		var value object
		require.NoError(o.t, json.Unmarshal([]byte(line), &value), line)
		objects = append(objects, value)
	}
	return objects
}

func (o outcome) object() object {
	o.t.Helper()
	objects := o.lines()
	require.Len(o.t, objects, 1)
	return objects[0]
}

// adventure records a short session, and returns the seqs of its inputs: a
// walk, a hit, a refused hit, and another walk.
func adventure(t *testing.T) (dir string, seqs []uint64) {
	dir = t.TempDir()
	return dir, cave.Record(t, sound, dir, cave.By(cave.Walk, 2), cave.By(cave.Hit, 40), cave.By(cave.Hit, 0), cave.By(cave.Walk, 3))
}
