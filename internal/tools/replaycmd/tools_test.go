package replaycmd

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func has(t *testing.T, got, want object) {
	t.Helper()
	for key, value := range want {
		require.Contains(t, got, key)
		assert.EqualValues(t, value, got[key], key)
	}
}

func TestInfoAndCatAgreeOnASession(t *testing.T) {
	dir, seqs := adventure(t)
	all := run(t, nil, "replay", "cat", dir, "--json").exits(0).lines()
	has(t, run(t, nil, "replay", "info", dir, "--json").exits(0).object(),
		object{"first_seq": 1, "last_seq": len(all), "messages": len(all), "sealed": true, "seed": 7, "cut": false, "game": "cave"})

	hits := run(t, nil, "replay", "cat", dir, "--json", "--subject", "app.cave.hit", "--subject", "app.cave.hurt").exits(0).lines()
	require.Len(t, hits, 3)
	has(t, hits[0], object{"seq": seqs[1], "subject": "app.cave.hit", "kind": "command", "cause": 0, "source": "owner", "data": object{"n": 40.0}})
	has(t, hits[1], object{"kind": "event", "cause": seqs[1], "time": hits[0]["time"]})
	has(t, hits[2], object{"error": "a miss", "code": 409})
	assert.NotContains(t, hits[0], "error")

	assert.Regexp(t, fmt.Sprintf(`^ +%d  00:00:\S+  command  app.cave.hit +owner +{"n":0}  409 a miss\n$`, seqs[2]), run(t, nil, "replay", "cat", dir, "--refused").out)
	assert.Len(t, run(t, nil, "replay", "cat", dir, "--json", "--id", "troll", "--limit", 1).lines(), 1)
	assert.Regexp(t, `end +sealed\n`, run(t, nil, "replay", "info", dir).out)
}

func TestASeqMayLieInAParentSession(t *testing.T) {
	dir, seqs := adventure(t)
	cave.Record(t, sound, dir, cave.By(cave.Walk, 10))
	has(t, run(t, sound, "replay", "ask", dir, "--at", seqs[0], "app.cave.look", "--json").exits(0).object(), object{"x": 2})
	has(t, run(t, sound, "replay", "ask", dir, "app.cave.look", "--json").exits(0).object(), object{"x": 15})
	for flag, walks := range map[string]int{"--inputs": 1, "--parents": 3, fmt.Sprint("--from=", seqs[3]): 2} {
		assert.Len(t, run(t, nil, "replay", "cat", dir, "--json", "--subject", "cave.walk", flag).lines(), walks, flag)
	}
}

func TestStateSaysWhetherItIsExact(t *testing.T) {
	dir, seqs := adventure(t)
	s := run(t, nil, "replay", "state", dir, "--at", seqs[1], "--id", "troll", "--json").exits(0).object()
	has(t, s, object{"seq": seqs[1], "exact": true})
	require.Len(t, s["records"], 1)
	has(t, s["records"].([]any)[0].(object), object{"id": cave.TrollID.String(), "type": "troll", "scene": "", "version": 1, "state": object{"Health": 960.0}})

	sparse := cave.Rerecord(t, sound, dir, cave.Cadence{})
	rough := run(t, nil, "replay", "state", sparse, "--at", seqs[1], "--json").exits(0)
	has(t, rough.object(), object{"exact": false, "as_of": 0, "through": seqs[2] - 1})
	assert.Contains(t, rough.errs, "as of seq 0")
	has(t, run(t, sound, "replay", "state", sparse, "--at", seqs[1], "--id", "troll", "--json").exits(0).object(), object{"exact": true, "records": s["records"]})
	has(t, run(t, cave.Rules{Armour: 1}.Game(), "replay", "state", sparse, "--at", seqs[1], "--json").exits(0).object(), object{"exact": false})
}

func TestAskAnswersAsTheOwnerOrAPlayer(t *testing.T) {
	dir, seqs := adventure(t)
	has(t, run(t, sound, "replay", "ask", dir, "--at", seqs[1], "cave.look", "{}", "--as", "ada", "--json").exits(0).object(),
		object{"x": 2, "health": 960, "asker": "player:ada"})
	assert.Contains(t, run(t, sound, "replay", "ask", dir, "app.lifecycle.get", "--as", "ada").exits(2).errs, "not open to players")
	assert.Contains(t, run(t, sound, "replay", "ask", dir, "app.cave.walk").exits(2).errs, "cave.walk is no query")
	assert.Contains(t, run(t, sound, "replay", "ask", dir, "app.cave.smell").exits(2).errs, "nothing answers cave.smell")

	changed := run(t, cave.Rules{Armour: 1}.Game(), "replay", "ask", dir, "--at", seqs[3], "app.cave.look", "--json").exits(1)
	assert.Empty(t, changed.out)
	assert.Contains(t, changed.errs, "diverged at seq")
}

func TestBlameWhyAndDiff(t *testing.T) {
	dir, seqs := adventure(t)
	changes := run(t, nil, "replay", "blame", dir, "--id", cave.HeroID, "--field", ".At.X", "--json").exits(0).lines()
	require.Len(t, changes, 3)
	has(t, changes[2], object{"seq": seqs[3], "subject": "app.cave.walk", "source": "owner", "field": ".At.X", "from": 2, "to": 5, "exact": true})
	assert.Equal(t, changes[1:], run(t, nil, "replay", "blame", dir, "--id", "hero", "--field", "At.X", "--last", 2, "--json").lines())
	assert.Contains(t, run(t, nil, "replay", "blame", dir, "--id", "hero", "--field", ".Mana").exits(0).errs, "nothing changed .Mana")

	assert.Regexp(t, `^  .* app.cave.hit .*\n> .* app.cave.hurt .*\n  .* app.cave.cried .*\n$`, run(t, nil, "replay", "why", dir, seqs[1]+1).exits(0).out)

	assert.Regexp(t, `^troll \w{8}…  \(global\)  .Health  1000 → 960\n$`, run(t, nil, "replay", "diff", dir, "--from", seqs[0], "--to", seqs[2]).exits(1).out)
	has(t, run(t, nil, "replay", "diff", dir, "--from", seqs[1], "--to", seqs[2], "--json").exits(0).object(), object{"equal": true})
	other := t.TempDir()
	cave.Record(t, sound, other, cave.By(cave.Walk, 2), cave.By(cave.Hit, 41))
	assert.Contains(t, run(t, nil, "replay", "diff", dir, other).exits(1).out, fmt.Sprint("the logs part at seq ", seqs[1]))
	run(t, nil, "replay", "diff", dir, dir).exits(0)
}

func TestForkRebuildsADamagedSlotAndSparesAWholeOne(t *testing.T) {
	dir, seqs := adventure(t)
	path := savestore.New(dir).Path("auto")
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	fork := []any{"replay", "fork", dir, "--at", seqs[0], "--dir", dir, "--slot", "auto", "--json"}
	assert.Contains(t, run(t, sound, fork...).exits(2).errs, "--force")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, before, after)

	require.NoError(t, os.WriteFile(path, before[:100], 0o600))
	backup, err := os.ReadFile(run(t, sound, fork...).exits(0).object()["backup"].(string))
	require.NoError(t, err)
	assert.Equal(t, before[:100], backup)
	assert.FileExists(t, run(t, sound, append(fork, "--force")...).exits(0).object()["backup"].(string))

	cave.Record(t, sound, dir)
	has(t, run(t, sound, "replay", "ask", dir, "app.cave.look", "--json").exits(0).object(), object{"x": 2, "health": 1000})
}

func TestAReportOpensInTheOtherToolsAndOverwritesNothing(t *testing.T) {
	dir, seqs := adventure(t)
	cave.Record(t, sound, dir)
	report := filepath.Join(t.TempDir(), "bug.zip")
	assert.Len(t, run(t, nil, "report", "--dir", dir, "-o", report, "--json").exits(0).object()["sessions"], 2)
	assert.Contains(t, run(t, nil, "report", dir, "-o", report).exits(2).errs, "already")
	assert.Contains(t, run(t, nil, "report", dir, "-o", report+"2", "--sessions", -1).exits(2).errs, "from 1 up")
	run(t, sound, "replay", "verify", report).exits(0)
	has(t, run(t, sound, "replay", "ask", report, "--at", seqs[0], "app.cave.look", "--json").exits(0).object(), object{"x": 2})
}

func TestPruneKeepsTheNewestLogs(t *testing.T) {
	dir, _ := adventure(t)
	cave.Record(t, sound, dir)
	cave.Record(t, sound, dir)
	run(t, nil, "replay", "prune", dir).exits(2)
	assert.Len(t, run(t, nil, "replay", "prune", dir, "--keep", 1, "--json").exits(0).object()["removed"], 2)
	assert.Len(t, run(t, sound, "replay", "verify", dir, "--all", "--json").exits(0).object()["logs"], 1)
}

func TestWrongUseExitsWith2AndSaysWhatToDo(t *testing.T) {
	dir, _ := adventure(t)
	for want, args := range map[string][]any{
		"usage:":                  {"info"},
		"there is no":             {"info", filepath.Join(dir, "missing")},
		"holds no logs":           {"cat", t.TempDir()},
		"reaches from seq 1":      {"state", dir, "--at", 9999},
		"seq 0 is outside":        {"state", dir, "--at", 0},
		"is not a position":       {"why", dir, "soon"},
		"can match no subject":    {"cat", dir, "--subject", "hit"},
		"is not a kind":           {"cat", dir, "--kind", "shout"},
		"name the component":      {"blame", dir},
		"no component is called":  {"blame", dir, "--id", "wizard"},
		"is not a field path":     {"blame", dir, "--id", "hero", "--field", ".At["},
		"give two moments":        {"diff", dir},
		"no component matches":    {"diff", dir, "--from", "start", "--type", "torll"},
		"the payload is not JSON": {"ask", dir, "app.cave.look", "{"},
		"--slot":                  {"fork", dir},
		"starting or loading":     {"fork", dir, "--at", 1, "--dir", dir, "--slot", "early"},
		"--speed":                 {"publish", dir, "--speed", -1},
		"from 1 up":               {"verify", dir, "--repeat", 0},
	} {
		o := run(t, sound, append([]any{"replay"}, args...)...).exits(2)
		assert.Contains(t, o.errs, want)
		assert.Empty(t, o.out)
	}
	assert.Contains(t, run(t, nil, "replay", "verify", dir, "--deep").exits(2).errs, "the game's own program")
}

func TestCompletionOffersWordsFromTheLog(t *testing.T) {
	dir, _ := adventure(t)
	assert.Regexp(t, `^app.cave.hit\napp.cave.hurt\n:4\n`, run(t, nil, "__complete", "replay", "cat", dir, "--subject", "app.cave.h").out)
	assert.Regexp(t, `^trap\ntroll\n:4\n`, run(t, nil, "__complete", "replay", "blame", dir, "--id", "tr").out)
}

func TestComponentsWhoseIDsStartAlikeAreToldApart(t *testing.T) {
	dir := t.TempDir()
	cave.Record(t, &lifecycle.Game{
		Name: "traps", Types: []lifecycle.Type{lifecycle.Define[cave.Trap]("trap")},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.SaveID{4: 0x10}, &cave.Trap{Fuse: 1})
			lifecycle.Register(ctx, state.SaveID{4: 0x20}, &cave.Trap{Fuse: 2})
			return nil
		},
	}, dir)
	assert.Regexp(t, `trap 00000000-1… .*\ntrap 00000000-2… `, run(t, nil, "replay", "state", dir, "--type", "trap").exits(0).out)
	assert.Contains(t, run(t, nil, "replay", "state", dir, "--id", "00000000-2…").exits(0).out, `"Fuse": 2`)
}
