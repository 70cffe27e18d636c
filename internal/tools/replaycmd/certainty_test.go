package replaycmd

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// With a capture after every step, the log has every change of a guest too.
func TestWhatACommandCallsExactInASparseLogIsSoInAWholeOne(t *testing.T) {
	same := cave.Rules{}.WithMarket(0)
	for _, reading := range cave.Readings() {
		t.Run(reading.Name, func(t *testing.T) {
			game := reading.Game
			whole, sparse, truth := reading.RecordBoth(t)
			exact, doubted, answers, slots := 0, 0, 0, 0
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
						answers++
						require.Equal(t, run(t, same, slices.Insert(ask, 2, any(whole))...).out, o.exits(0).out)
					}
				}
				if dir := t.TempDir(); game != nil && i%4 == 0 {
					if o := run(t, game, "replay", "fork", sparse, "--at", at, "--dir", dir, "--slot", "a"); o.errs == "" {
						slot, err := savestore.New(dir).Read("a")
						require.NoError(t, err)
						truth[i].RequireIn(t, slot)
						slots++
					}
				}
			}
			assert.Positive(t, exact)
			assert.True(t, !reading.Faithful || answers > 0 && slots > 0, "%d answers and %d slots are exact", answers, slots)
			assert.Equal(t, reading.Faithful, doubted < exact/2, "%d are exact, and %d are not", exact, doubted)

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

func TestBlameNamesNoInputThatItHasGuessed(t *testing.T) {
	dir, _ := cave.Trade{Sparse: true}.Record(t)
	out := run(t, nil, "replay", "blame", dir, "--id", "hero").exits(0).out
	assert.Contains(t, out, "by one of seqs")
	assert.NotRegexp(t, `(app\.|owner).*by one of seqs`, out)
}

func TestDiffPassesNoMomentsThatItCannotCompare(t *testing.T) {
	dir := t.TempDir()
	seqs := cave.Record(t, sound, dir, cave.By(cave.Walk, 2), cave.By(cave.Walk, 1), cave.By(cave.Hit, 1), cave.By(cave.Hit, 1))
	sparse := cave.Rerecord(t, sound, dir, cave.Cadence{})
	assert.Contains(t, run(t, nil, "replay", "diff", sparse, "--from", seqs[0], "--to", seqs[1]).exits(1).errs, "they may differ")
	run(t, nil, "replay", "diff", dir, "--from", seqs[1], "--to", seqs[2], "--id", "hero").exits(0)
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

	suite := t.TempDir()
	run(t, nil, "report", dir, "-o", filepath.Join(suite, "bug.zip")).exits(0)
	assert.Contains(t, run(t, sound, "replay", "verify", suite).exits(0).out, "checked 1 of 2 sessions")
	assert.NotContains(t, run(t, sound, "replay", "verify", suite, "--all").exits(0).out, "sessions,")
}

func TestATimePastTheEndIsRefused(t *testing.T) {
	dir, _ := adventure(t)
	assert.Contains(t, run(t, nil, "replay", "state", dir, "--at", "90h").exits(2).errs, "outside the log")
	for _, from := range []string{"90h", "99999"} {
		assert.Contains(t, run(t, nil, "replay", "blame", dir, "--id", "troll", "--from", from).exits(2).errs, "outside the log")
		assert.Contains(t, run(t, nil, "replay", "cat", dir, "--from", from).exits(0).errs, "outside the log")
	}
	assert.Contains(t, run(t, nil, "replay", "cat", dir, "--source", "onwer").exits(0).errs, "no message matches")
}

func TestAStandInIsNotPassedOffAsTheSecret(t *testing.T) {
	dir, report := cave.SecretReport(t)
	own, sent := run(t, nil, "replay", "state", dir, "--id", "safe").exits(0), run(t, nil, "replay", "state", report, "--id", "safe").exits(0)
	assert.Contains(t, own.out, `"Code": 4711`)
	assert.Empty(t, own.errs)
	assert.Contains(t, sent.out, `"Code": 1`)
	assert.Contains(t, sent.errs, "stand-ins")
}

func TestAForkByAnotherExecutableDoubtsWhatNoCaptureHolds(t *testing.T) {
	fork := func(play cave.Trade) string {
		dir, truth := play.Record(t)
		return run(t, cave.Rules{}.WithMarket(0), "replay", "fork", dir, "--at", truth[len(truth)/2].Input, "--dir", t.TempDir(), "--slot", "a").exits(0).errs
	}
	assert.Empty(t, fork(cave.Trade{}))
	assert.Contains(t, fork(cave.Trade{Elsewhere: true}), "its timers, tasks and random numbers are replayed by a build that differs")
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

func TestThePromptDoubtsEachValueThatIsNotExact(t *testing.T) {
	dir, seqs := adventure(t)
	sparse := cave.Rerecord(t, sound, dir, cave.Cadence{})
	for _, line := range []string{"state", "state hero .At", "ask app.cave.look", "picture"} {
		printed := func(game *lifecycle.Game) string {
			_, after, _ := strings.Cut(runWith(t, game, line, "replay", "debug", sparse, "--at", seqs[1]).exits(0).out, "> "+line)
			return after
		}
		assert.Contains(t, printed(cave.Rules{Version: "2"}.Game()), "not exact", line)
		assert.Contains(t, printed(cave.Rules{Version: "1.2.0", Armour: 1}.Game()), "not exact", line)
		assert.NotContains(t, printed(sound), "not exact", line)
	}
}

func TestPublishSaysOnceThatItsAnswersAreNotExact(t *testing.T) {
	dir, seqs := adventure(t)
	args := []any{"replay", "publish", cave.Rerecord(t, sound, dir, cave.Cadence{}), "--hold", "--from", seqs[1], "--to", seqs[2]}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, in := io.Pipe()
	errs, err := os.Create(filepath.Join(t.TempDir(), "errors"))
	require.NoError(t, err)
	defer errs.Close()
	status := make(chan int, 1)
	go func() {
		defer in.Close()
		status <- execute(ctx, cave.Rules{Version: "2"}.Game(), nil, in, errs, words(args))
	}()
	url, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	conn, err := natsgo.Connect(strings.TrimSpace(url))
	require.NoError(t, err)
	defer conn.Close()
	for range 2 {
		_, err = conn.Request("app.cave.look", nil, patience)
		require.NoError(t, err)
	}
	stop()
	require.Zero(t, <-status)
	said, err := os.ReadFile(errs.Name())
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(said), "not exact"))
}

func TestADivergenceSaysThatTheExecutablesDiffer(t *testing.T) {
	dir, _ := cave.Trade{Elsewhere: true}.Record(t)
	assert.Contains(t, run(t, cave.Rules{Stride: 1}.WithMarket(0), "replay", "verify", dir).exits(1).out, "with different builds of cave")
}
