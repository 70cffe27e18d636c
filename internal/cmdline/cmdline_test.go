package cmdline_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/state"
)

func TestExitCodes(t *testing.T) {
	for err, want := range map[error]int{
		nil:                0,
		cmdline.ErrDiffers: 1,
		fmt.Errorf("the last save: %w", cmdline.ErrFailed): 1,
		errors.New("unknown flag"):                         2,
		errors.Join(cmdline.ErrDiffers, state.ErrDamaged):  3,
	} {
		assert.Equal(t, want, cmdline.ExitCode(err), err)
	}
}

func TestTextCannotSteerATerminal(t *testing.T) {
	assert.Equal(t, `é\x1b[2J\n\t\u009b\u202e�`, cmdline.Text("é\x1b[2J\n\t\u009b\u202e\x9b"))
	assert.Equal(t, "a\\r\nb", cmdline.Lines("a\r\nb"))
}

func TestClock(t *testing.T) {
	assert.Equal(t, "00:03:11.250", cmdline.Clock(191250*time.Millisecond))
	assert.Equal(t, "100:00:00.000", cmdline.Clock(100*time.Hour))
}

func TestGroupAndJSONFlag(t *testing.T) {
	execute := func(args ...string) (string, error) {
		root := cmdline.Group("tool", "A tool", cmdline.Group("save", "Saves", &cobra.Command{
			Use: "ls",
			RunE: func(cmd *cobra.Command, _ []string) error {
				return cmdline.PrintJSON(cmd.OutOrStdout(), map[string]bool{"<json>": cmdline.WantsJSON(cmd)})
			},
		}))
		cmdline.AddJSONFlag(root)
		var out strings.Builder
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs(args)
		err := root.Execute()
		return out.String(), err
	}
	for args, want := range map[string]string{"save ls --json": "{\"<json>\":true}\n", "save ls": "{\"<json>\":false}\n", "save": "Available Commands"} {
		out, err := execute(strings.Fields(args)...)
		require.NoError(t, err)
		assert.Contains(t, out, want)
	}
	_, err := execute("save", "list")
	assert.Equal(t, 2, cmdline.ExitCode(err))
}

func TestOnlyTerminalsGetColour(t *testing.T) {
	read, write, err := os.Pipe()
	require.NoError(t, err)
	defer read.Close()
	defer write.Close()
	assert.Equal(t, "plain", cmdline.StyleOf(write).Red("plain"))
	assert.False(t, cmdline.IsTerminal(new(strings.Builder)))
}

func TestColouredColumnsStayAligned(t *testing.T) {
	var out strings.Builder
	style, table := cmdline.Style(true), cmdline.Table(&out)
	fmt.Fprintf(table, "%s\tx\n%s\ty\n", style.Bold("a"), style.Green("long"))
	require.NoError(t, table.Flush())
	assert.Equal(t, "\x1b[01ma\x1b[0m     x\n\x1b[32mlong\x1b[0m  y\n", out.String())
}
