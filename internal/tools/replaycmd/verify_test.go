package replaycmd

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/reprise/reprise/bus"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
)

func TestVerifyExitsWith1AndNamesTheField(t *testing.T) {
	dir, seqs := adventure(t)
	has(t, run(t, sound, "replay", "verify", dir, "--json", "--deep", "--repeat", 2).exits(0).object(),
		object{"ok": true, "messages": cave.Open(t, dir).Info().Messages, "divergence": nil, "unverified": []any{}})

	result := run(t, cave.Rules{Stride: 1}.Game(), "replay", "verify", dir, "--json").exits(1).object()
	has(t, result, object{"ok": false})
	has(t, result["divergence"].(object), object{
		"seq": seqs[0], "subject": "app.cave.walk", "id": cave.HeroID.String(), "type": "hero", "field": ".At.X", "recorded": 2, "replayed": 3,
	})
}

func TestAFolderOfLogsIsARegressionSuite(t *testing.T) {
	suite := t.TempDir()
	cave.Record(t, sound, filepath.Join(suite, "a"), cave.By(cave.Hit, 1))
	cave.Record(t, sound, filepath.Join(suite, "b"), cave.By(cave.Walk, 1))
	run(t, nil, "report", filepath.Join(suite, "b"), "-o", filepath.Join(suite, "c.zip")).exits(0)
	assert.Contains(t, run(t, sound, "replay", "verify", suite).exits(0).out, "3 of 3 logs")

	armoured := cave.Rules{Armour: 1}.Game()
	assert.Contains(t, run(t, armoured, "replay", "verify", suite).exits(1).out, "2 of 3 logs")

	require.NoError(t, os.WriteFile(filepath.Join(suite, "0.rlog"), []byte("junk"), 0o600))
	result := run(t, armoured, "replay", "verify", suite, "--json").exits(3).object()
	assert.Len(t, result["logs"], 4)
	assert.NotNil(t, result["divergence"])
}

func TestAFloatThatDependsOnTheProcessorIsTracedToItsField(t *testing.T) {
	if runtime.GOARCH != "amd64" || !cpu.X86.HasFMA || runtime.GOOS == "windows" {
		t.Skip("it needs a processor whose fused multiply-add can be turned off, which Go cannot do on Windows")
	}
	var inputs []bus.Message
	for n := range 100 {
		inputs = append(inputs, cave.By(cave.Grow, n+1))
	}
	dir := t.TempDir()
	seqs := cave.Record(t, sound, dir, inputs...)
	spawn(t, "GODEBUG=", "replay", "verify", dir).exits(0)

	d := spawn(t, "GODEBUG=cpu.fma=off", "replay", "verify", dir, "--json").exits(1).object()["divergence"].(object)
	has(t, d, object{"seq": seqs[0], "type": "hero", "field": ".Growth"})
	assert.NotEqual(t, d["recorded"], d["replayed"])
	assert.InDelta(t, d["recorded"], d["replayed"], 1e-12)
}

func TestTheInputThatKilledAProcessKillsItsReplay(t *testing.T) {
	dir := t.TempDir()
	spawn(t, "A=", "fall", dir).exits(cave.FatalStatus)
	assert.Contains(t, run(t, nil, "replay", "info", dir).exits(0).out, "died in app.cave.fall")
	assert.Contains(t, spawn(t, "A=", "replay", "verify", dir).exits(0).out, "--crash")

	// The player starts the game again before making a report.
	cave.Record(t, sound, dir, cave.By(cave.Walk, 1))
	report := filepath.Join(t.TempDir(), "bug.zip")
	run(t, nil, "report", dir, "-o", report).exits(0)
	for _, path := range []string{dir, report} {
		has(t, run(t, nil, "replay", "info", path, "--json").exits(0).object()["crash"].(object), object{"running": cave.HeroID.String()})
		assert.Contains(t, spawn(t, "A=", "replay", "verify", path, "--crash").exits(cave.FatalStatus).errs, "died in app.cave.fall")
		assert.Contains(t, run(t, sound, "replay", "verify", path, "--crash").exits(0).out, "survives")
	}
	quiet, _ := adventure(t)
	run(t, sound, "replay", "verify", quiet, "--crash").exits(2)
}

func TestBreakAtWithoutADebuggerIsRefused(t *testing.T) {
	if mayBeDebugged() {
		t.Skip("the system does not say that no debugger is attached")
	}
	dir, seqs := adventure(t)
	assert.Contains(t, run(t, sound, "replay", "verify", dir, "--break-at", seqs[0]).exits(2).errs, fmt.Sprint("dlv exec cave -- replay verify LOG --break-at ", seqs[0]))
}
