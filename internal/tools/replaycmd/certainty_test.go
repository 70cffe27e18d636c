package replaycmd

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
)

// With a capture after every step, the log has every change of a guest too.
func TestWhatACommandCallsExactInASparseLogIsSoInAWholeOne(t *testing.T) {
	whole, truth := cave.Trade{Seed: 5}.Record(t)
	sparse, _ := cave.Trade{Seed: 5, Sparse: true}.Record(t)
	same := cave.Rules{}.WithMarket(0)
	for name, game := range map[string]*lifecycle.Game{"no code": nil, "the same build": same, "a changed build": cave.Rules{Stride: 1}.WithMarket(1)} {
		t.Run(name, func(t *testing.T) {
			exact, doubted := 0, 0
			for i := 10; i < len(truth); i += 3 {
				at := truth[i].Input
				for _, args := range [][]any{
					{"state", "--at", at}, {"state", "--at", at, "--id", cave.TraderID}, {"state", "--at", at, "--type", "hero"},
					{"diff", "--from", truth[i-3].Input, "--to", at},
				} {
					o := run(t, game, slices.Concat([]any{"replay"}, args, []any{sparse, "--json"})...)
					if o.object()["exact"] == false {
						doubted++
						require.Contains(t, o.errs, "not exact")
						continue
					}
					exact++
					require.Equal(t, run(t, nil, slices.Concat([]any{"replay"}, args, []any{whole, "--json"})...).object()["records"], o.object()["records"], "%v", args)
					require.NotContains(t, o.errs, "not exact")
				}
				if ask := []any{"replay", "ask", "app.cave.look", "--at", at}; game != nil {
					if o := run(t, game, slices.Insert(slices.Clone(ask), 2, any(sparse))...); o.errs == "" {
						require.Equal(t, run(t, same, slices.Insert(ask, 2, any(whole))...).out, o.exits(0).out)
					}
				}
			}
			assert.Positive(t, exact)
			assert.Equal(t, game == same, doubted < exact/2, "%d are exact, and %d are not", exact, doubted)

			changes := func(game *lifecycle.Game, log string, id any) (lines []string) {
				for _, c := range run(t, game, "replay", "blame", log, "--id", id, "--json").exits(0).lines() {
					if c["exact"] == true || log == whole {
						lines = append(lines, fmt.Sprint(c["seq"], c["field"], c["from"], c["to"]))
					}
				}
				return lines
			}
			for _, id := range []string{"hero", "trader"} {
				assert.Subset(t, changes(nil, whole, id), changes(game, sparse, id))
			}
		})
	}
}

func TestBlameOfASparseLogDoesNotSayThatNothingChanged(t *testing.T) {
	dir := t.TempDir()
	seqs := cave.Record(t, sound, dir, cave.By(cave.Walk, 2), cave.By(cave.Walk, -2))
	args := []any{"replay", "blame", cave.Rerecord(t, sound, dir, cave.Cadence{}), "--id", cave.HeroID, "--from", seqs[0], "--to", seqs[1]}
	o := run(t, nil, args...).exits(0)
	assert.Empty(t, o.out)
	assert.Contains(t, o.errs, "changes may be missing")
	assert.NotContains(t, o.errs, "nothing changed")
}

func TestABuildThatDivergesBeforeTheNextCaptureGivesNoAnswerAndNoSlot(t *testing.T) {
	dir, seqs := adventure(t)
	sparse, changed := cave.Rerecord(t, sound, dir, cave.Cadence{Keyframe: 5}), cave.Rules{Version: "1.2.0", Stride: 1}.Game()
	require.Equal(t, false, run(t, nil, "replay", "state", sparse, "--at", seqs[0], "--json").object()["exact"])

	o := run(t, changed, "replay", "state", sparse, "--at", seqs[0], "--json").exits(0)
	has(t, o.object(), object{"exact": false, "basis": "earlier"})
	assert.Contains(t, o.errs, "does not reproduce")
	assert.Empty(t, run(t, changed, "replay", "ask", sparse, "--at", seqs[0], "app.cave.look").exits(1).out)
	run(t, changed, "replay", "fork", sparse, "--at", seqs[0], "--dir", t.TempDir(), "--slot", "a").exits(1)
	assert.Contains(t, run(t, changed, "replay", "debug", sparse, "--at", seqs[0]).out, "a build that differs")
	has(t, run(t, sound, "replay", "state", sparse, "--at", seqs[0], "--json").object(), object{"exact": true, "basis": "checked"})
}

func TestVerifySaysHowManySessionsItLeftOut(t *testing.T) {
	dir, _ := adventure(t)
	assert.NotContains(t, run(t, sound, "replay", "verify", dir).exits(0).out, "sessions")
	cave.Record(t, sound, dir)
	assert.Contains(t, run(t, sound, "replay", "verify", dir).exits(0).out, "checked 1 of 2 sessions")
	has(t, run(t, sound, "replay", "verify", dir, "--json").object(), object{"other_sessions": 1})
	assert.NotContains(t, run(t, sound, "replay", "verify", cave.Open(t, dir).Path()).exits(0).out, "sessions,")
}

func TestATimePastTheEndIsRefused(t *testing.T) {
	dir, _ := adventure(t)
	assert.Contains(t, run(t, nil, "replay", "state", dir, "--at", "90h").exits(2).errs, "outside the log")
}

func TestLaterDamageHidesNoEarlierMessage(t *testing.T) {
	dir, seqs := adventure(t)
	dir = cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 1, Block: 1})
	path, data := cave.Open(t, dir).Path(), readLog(t, dir)
	data[bytes.Index(data, []byte("a miss"))] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o600))

	o := run(t, nil, "replay", "why", dir, seqs[1]).exits(3)
	assert.Regexp(t, `app.cave.hit(?s:.*)app.cave.cried`, o.out)
	assert.Contains(t, o.errs, "further causes or effects")
	assert.Contains(t, run(t, nil, "replay", "blame", dir, "--id", "troll", "--to", seqs[1]).exits(0).out, "1000 → 960")
	assert.Contains(t, run(t, nil, "replay", "blame", dir, "--id", "troll").exits(3).out, "1000 → 960")
}

func TestFiltersTakeTextAsItIsShown(t *testing.T) {
	dir, _ := adventure(t)
	count := func(filter ...any) int {
		return len(run(t, nil, append([]any{"replay", "cat", dir, "--json"}, filter...)...).exits(0).lines())
	}
	assert.Equal(t, 2, count("--grep", `"N": 40`))
	assert.Equal(t, 1, count("--grep", "409 a miss"))
	assert.Equal(t, count("--id", "troll"), count("--grep", "troll "+cave.TrollID.String()[:8]+"…"))
	assert.Equal(t, 6, count("--subject", "app.cave"))
	assert.Equal(t, 4, count("--subject", "app.cave", "--source", "guest:ai, Owner"))
}
