package shell_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/shell"
	"github.com/reprise/reprise/internal/testkit/processtest"
)

// TestMain lets the test binary stand in for a program that prints its arguments.
func TestMain(m *testing.M) {
	if os.Getenv("SHELL_TEST_ECHO") == "" {
		os.Exit(m.Run())
	}
	_ = json.NewEncoder(os.Stdout).Encode(os.Args[1:]) // the test misses what is not written
}

func TestTheShellHandsOnEachWordAsItWas(t *testing.T) {
	t.Setenv("SHELL_TEST_ECHO", "1")
	words := []string{
		"auto", "", "Day 2", "Ann's", `C:\Users\Ann Lee\data`, `C:\Ann Lee\`, `data\`, "a&b|c>d<e^f(g)", "a;b,c=d", "é 世界",
		"$HOME", "`id`", "*", "~", "%PATH%", "100%", `a\%%"%`, `say "hi" & go`, `a\"b`, `"`, "last",
	}
	line := shell.Quote(os.Args[0])
	for _, word := range words {
		line += " " + shell.Quote(word)
	}
	out, err := processtest.Shell(line).Output()
	require.NoError(t, err, line)
	var got []string
	require.NoError(t, json.Unmarshal(out, &got), "%s", out)
	assert.Equal(t, words, got, line)
}

func TestAPlainWordIsLeftAlone(t *testing.T) {
	assert.Equal(t, "data/saves/auto-1.db", shell.Quote("data/saves/auto-1.db"))
}
