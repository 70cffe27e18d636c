package released

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// ruleChanged is in the note of a divergence that a sample with oldRule may have.
const ruleChanged = "a rule that has changed"

func openLog(t *testing.T, path string) *replay.Log {
	t.Helper()
	log, err := replay.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

// requireVerifies replays a log with its guests, and then again deeply.
func requireVerifies(t *testing.T, game *lifecycle.Game, log *replay.Log, oldRule bool) {
	t.Helper()
	for _, deep := range []bool{false, true} {
		result, err := replay.Verify(t.Context(), game, log, replay.VerifyOptions{Deep: deep})
		require.NoError(t, err)
		if oldRule {
			require.NotNil(t, result.Divergence)
			require.Contains(t, result.Divergence.Note, ruleChanged, result.String())
			continue
		}
		require.True(t, result.OK, "%s, deep %v: %v", lookup.Kept(log).Name, deep, result)
		require.Empty(t, result.Unverified, lookup.Kept(log).Name)
	}
}

// stateOf decodes the component that was registered under a key.
func stateOf[T any](t *testing.T, records []state.Record, key string) (value T) {
	t.Helper()
	i := slices.IndexFunc(records, func(r state.Record) bool { return r.ID == state.IDFor(key) })
	require.GreaterOrEqual(t, i, 0, "there is no %s", key)
	require.NoError(t, state.Decode(records[i].State, &value))
	return value
}

func TestEveryLogVerifies(t *testing.T) {
	forSamples(t, nil, func(t *testing.T, s sample) {
		paths := logsIn(t, unpack(t, s.name))
		require.Len(t, paths, len(s.builds))
		for i, path := range paths {
			requireVerifies(t, orchard(s.builds[i], nil), openLog(t, path), s.oldRule && i == len(paths)-1)
		}
	})
}

func TestVerifyNamesTheRefusedCommandWhoseChangeTheLogHasKept(t *testing.T) {
	log := openLog(t, unpack(t, "refused"))
	result, err := replay.Verify(t.Context(), orchard(build{}, nil), log, replay.VerifyOptions{})
	require.NoError(t, err)
	seq := strconv.FormatUint(lastInput(t, log, haggle.Topic()), 10)
	assert.Contains(t, result.String(), "the command at seq "+seq+" changed the game and was then refused")
}

func TestEveryLogReadsWithoutTheGame(t *testing.T) {
	forSamples(t, nil, func(t *testing.T, s sample) {
		dir, want := unpack(t, s.name), s.recorded(t)
		inputs := map[uint64]request{}
		for _, path := range logsIn(t, dir) {
			log := openLog(t, path)
			var seq uint64
			for m, err := range log.Messages(t.Context(), replay.Filter{}) {
				require.NoError(t, err)
				require.True(t, seq == 0 || m.Seq == seq+1, "seq %d follows %d", m.Seq, seq)
				if seq = m.Seq; m.ID != "" {
					inputs[seq] = request{ID: m.ID, Topic: m.Topic, Payload: string(m.Data)}
				}
			}
			require.Equal(t, log.Info().LastSeq, seq)
			_, err := log.StateAt(t.Context(), seq)
			require.NoError(t, err)
		}
		for _, r := range slices.Concat(want.Requests, want.Unanswered) {
			assert.Equal(t, request{ID: r.ID, Topic: r.Topic, Payload: r.Payload}, inputs[r.Seq])
		}

		log, seen := openLog(t, dir), want.Acknowledged
		seq := log.Info().LastSeq
		if want.Resumed != nil {
			seq = want.Unanswered[0].Seq - 1
		}
		holder, err := lookup.Holding(log, seq)
		require.NoError(t, err)
		defer holder.Close()
		at, err := holder.StateAt(t.Context(), seq)
		require.NoError(t, err)
		if s.sealed { // quitting has torn the game down
			at, err = holder.StateAt(t.Context(), lastInput(t, holder, lifecycle.Quit.Topic())-1)
			require.NoError(t, err)
		}
		assert.Equal(t, seen.Host.Weights, stateOf[farm](t, at.Records, "farm").Weights)
		assert.Equal(t, seen.Guest.Clerk, stateOf[clerk](t, at.Records, "clerk"))

		// The trophy counts each pick, and no load takes one back.
		var counts, picks []string
		for change, err := range log.Blame(t.Context(), replay.BlameOptions{ID: state.IDFor("trophy"), Field: ".Picks"}) {
			require.NoError(t, err)
			if change.Subject == "app.farm.pick" {
				counts = append(counts, string(change.To))
			}
		}
		for n := range seen.Host.Trophy {
			picks = append(picks, strconv.Itoa(n+1))
		}
		assert.Equal(t, picks, counts)

		crash, err := lookup.Kept(log).Crash()
		require.NoError(t, err)
		if s.diedIn == "" {
			assert.Nil(t, crash)
		} else if assert.NotNil(t, crash) {
			assert.Equal(t, s.diedIn, crash.Steps[len(crash.Steps)-1].Input().Topic)
			assert.Equal(t, state.IDFor("farm"), crash.Running)
		}
	})
}

// lastInput returns the seq of a log's last input on a topic.
func lastInput(t *testing.T, log *replay.Log, topic string) (seq uint64) {
	t.Helper()
	for m, err := range log.Messages(t.Context(), replay.Filter{Subjects: []string{topic}, Inputs: true, Parents: true}) {
		require.NoError(t, err)
		seq = m.Seq
	}
	require.NotZero(t, seq, topic)
	return seq
}

func TestEveryLogForks(t *testing.T) {
	forSamples(t, nil, func(t *testing.T, s sample) {
		newest, want := openLog(t, unpack(t, s.name)), s.recorded(t).Acknowledged.Host
		seq := lastInput(t, newest, look.Topic())
		if unanswered := s.recorded(t).Unanswered; len(unanswered) > 0 {
			seq = unanswered[0].Seq - 1
		}
		log, err := lookup.Holding(newest, seq)
		require.NoError(t, err)
		defer log.Close()
		player, err := replay.NewPlayer(orchard(s.sameBuild(), nil), log)
		require.NoError(t, err)
		defer player.Close()
		err = player.Seek(t.Context(), seq)
		if divergence, ok := errors.AsType[*replay.Divergence](err); ok && s.oldRule {
			require.Contains(t, divergence.Note, ruleChanged)
			return
		}
		require.NoError(t, err)
		got, err := look.Call(t.Context(), player, bus.None{})
		require.NoError(t, err)
		assert.Equal(t, want.Trees, got.Trees)

		slot, err := player.Fork("fork")
		require.NoError(t, err)
		dir := t.TempDir()
		require.NoError(t, savestore.New(dir).Write(slot, 0))
		game := start(t, s.sameBuild(), reprise.Options{Dir: dir, Load: "fork"})
		got = game.view().Host
		assert.Equal(t, want.Weights, got.Weights)
		assert.Equal(t, want.Trees, got.Trees)
		game.quit()
	})
}

func TestEverySlotAndProfileLoads(t *testing.T) {
	forSamples(t, nil, func(t *testing.T, s sample) {
		want := s.recorded(t).Slots
		store := savestore.New(unpack(t, s.name))
		profile, err := store.ReadProfile()
		require.NoError(t, err)
		listed, err := store.List()
		require.NoError(t, err)
		require.Greater(t, len(listed), len(want), "the named slots and the autosaves")

		for _, b := range []build{s.sameBuild(), s.changedBuild()} {
			dir := unpack(t, s.name)
			require.NoError(t, os.RemoveAll(filepath.Join(dir, "sessions")))
			game := start(t, b, reprise.Options{Dir: dir})
			assert.Equal(t, stateOf[trophy](t, profile, "trophy").Picks, game.view().Host.Trophy)
			for _, meta := range listed {
				slot, err := store.Read(meta.Slot)
				require.NoError(t, err)
				saved := stateOf[farm](t, slot.Records, "farm")
				if picks, named := want[meta.Slot]; named {
					assert.Len(t, saved.Weights, picks)
					assert.JSONEq(t, `"picked"`, string(slot.Meta.Custom["note"]))
				}

				call(game.player, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: meta.Slot})
				got := game.view()
				assert.Equal(t, saved.Weights, got.Host.Weights, meta.Slot)
				assert.Equal(t, []string{meta.Scene}, got.Host.Scenes, meta.Slot)
				assert.Equal(t, meta.PlayTime, got.Host.GameTime, meta.Slot)
				assertBalanced(t, got)
			}
			game.quit()
		}
	})
}

func TestTheReportOpensAndVerifies(t *testing.T) {
	report := openLog(t, filepath.Join("testdata", "report.zip"))
	sessions, err := report.Sessions()
	require.NoError(t, err)
	require.Len(t, sessions, 2)
	for _, name := range sessions {
		log, err := report.Session(name)
		require.NoError(t, err)
		defer log.Close()
		requireVerifies(t, orchard(build{}, nil), log, false)
	}

	saves, release, err := lookup.Kept(report).Saves()
	require.NoError(t, err)
	defer release()
	for name, picks := range (sample{name: "sealed"}).recorded(t).Slots {
		slot, err := savestore.New(saves).Read(name)
		require.NoError(t, err)
		assert.Len(t, stateOf[farm](t, slot.Records, "farm").Weights, picks)
	}
}
