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

func TestLongValuesAreShownFromWhereTheyPart(t *testing.T) {
	trail := `"` + strings.Repeat("é", 500)
	one, other := cmdline.Pair([]byte(trail+`xl"`), []byte(trail+`xr"`), false)
	assert.Equal(t, `…éééééééé`+`xl"`, one)
	assert.Equal(t, `…éééééééé`+`xr"`, other)

	one, other = cmdline.Pair(nil, []byte(trail), false)
	assert.Equal(t, "absent", one)
	assert.Equal(t, `"`+strings.Repeat("é", 119)+"…", other)
}

func TestANameStandsForWhatItFitsBest(t *testing.T) {
	records := []state.Record{
		{ID: state.SaveID{0xbe, 0xe0, 4: 0xaa}, Type: "player", Scene: "pack/2"},
		{ID: state.SaveID{1}, Type: "bee"},
		{ID: state.SaveID{0xbe, 0xe1}, Type: "box"},
	}
	for name, want := range map[string]string{
		"": "player bee box ", "pack/2/player": "player ", "2/player": "", "bee": "bee ", "BE": "player box ",
		"bee00000…": "player ", "bee00000-aa": "player ", "bee00000aa": "player ", "-": "", "{" + records[2].ID.String() + "}": "box ",
	} {
		var got strings.Builder
		for _, r := range (&cmdline.Selection{ID: name}).Pick(records) {
			got.WriteString(r.Type + " ")
		}
		assert.Equal(t, want, got.String(), name)
	}
}
