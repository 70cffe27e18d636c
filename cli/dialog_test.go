//go:build linux

package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

// withDialog gives the player a desktop whose only dialog program writes down its
// arguments, a line each. shown waits for them.
func withDialog(t *testing.T, c *counter, program string) (shown func() string) {
	bin := t.TempDir()
	script := "#!/bin/sh\nprintf '%s\\n' \"$@\" >\"$0.txt\"\n: >\"$0.done\"\n"
	require.NoError(t, os.WriteFile(filepath.Join(bin, program), []byte(script), 0o700))
	c.Env = append(c.Env, "PATH="+bin, "DISPLAY=unused")
	return func() string {
		require.Eventually(t, func() bool { return os.Remove(filepath.Join(bin, program+".done")) == nil }, processtest.Patience, time.Millisecond)
		text, err := os.ReadFile(filepath.Join(bin, program+".txt"))
		require.NoError(t, err)
		return string(text)
	}
}

func TestAPlayerWithNoTerminalIsShownWhyTheGameEnds(t *testing.T) {
	for _, program := range []string{"zenity", "kdialog", "xmessage"} {
		t.Run(program, func(t *testing.T) {
			c, folder := newPlayer(t)
			shown, kept := withDialog(t, &c, program), filepath.Join(folder, "error.txt")
			first := c.doubleClick(folder)
			assert.Equal(t, 2, c.Run(t, "run", "--dir", folder).Code)
			assert.NoFileExists(t, kept, "whoever names a command reads its output")

			second := c.Run(t)
			assert.Equal(t, 2, second.Code)
			assert.Contains(t, second.Stderr, "is in use")
			assert.Regexp(t, `(?s)counter\n.*The game cannot go on\.\n\n.* is in use.*also in .*error\.txt\n$`, shown())
			first.Quit()

			c.Env = append(c.Env, "COUNTER_DEFAULT=panic")
			assert.Contains(t, c.Run(t).Stderr, "panic: no sprites")
			assert.Contains(t, shown(), "panic: no sprites")
			text, err := os.ReadFile(kept)
			require.NoError(t, err)
			assert.Contains(t, string(text), "counter/main.go")
		})
	}
}
