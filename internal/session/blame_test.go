package session

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/lifecycle"
)

// dieInRecovery leaves what a process would that died in a recovery, with a report from Go. It returns the verdict before that.
func dieInRecovery(t *testing.T, c *Config, report string) (guilty bool) {
	_, guilty, done := tryRecovery(c, "one.rlog")
	path := filepath.Join(c.Logs, recoveryDossier)
	left, err := os.ReadFile(path)
	require.NoError(t, err)
	done()
	require.NoFileExists(t, path)
	require.NoError(t, os.WriteFile(path, append(left, report...), 0o600))
	return guilty
}

func TestOnlyAFatalErrorOfItsOwnConvictsARecoveryEarly(t *testing.T) {
	stackOf := func(goroutine string) string {
		return "\ngoroutine " + goroutine + " gp=0x1 m=0 [running]:\nmain.main()\n\n"
	}
	own := stackOf(thisGoroutine())
	for name, c := range map[string]struct {
		report string
		deaths int
	}{
		"its own":               {"runtime stack:\n" + own, 2},
		"in C code":             {"SIGSEGV: segmentation violation\nPC=0x1 m=0 sigcode=1 addr=0x0\n" + stackOf("0") + own, 2},
		"another game's":        {stackOf("999999") + own, hopelessAfter},
		"a signal from outside": {"SIGQUIT: quit\nPC=0x1 m=0 sigcode=128\n" + own, hopelessAfter},
		"none":                  {"", hopelessAfter},
	} {
		config, deaths := &Config{Game: &lifecycle.Game{Version: "1"}, Logs: t.TempDir()}, 0
		for deaths < 20 && !dieInRecovery(t, config, c.report) {
			deaths++
		}
		assert.Equal(t, c.deaths, deaths, name)
		config.Game.Version = "2"
		assert.False(t, dieInRecovery(t, config, ""), "another version starts afresh")
	}
}
