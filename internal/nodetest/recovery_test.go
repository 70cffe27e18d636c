package nodetest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

var keepOne = eventlog.Retention{Sessions: 1}

func newestLog(t *testing.T, dir string) *logfile.Reader {
	t.Helper()
	paths := sessions(t, dir)
	log, err := logfile.Open(paths[len(paths)-1])
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

func TestARecoveryRunsAtMostThirtySecondsAgain(t *testing.T) {
	const limit, frame = 30 * time.Second, time.Second
	for name, ore := range map[string][2]int{"small": {}, "large": {rounds(overBudget, largeOre(pit)), rounds(overBudget, largeOre(mill))}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startShift(t, t.TempDir(), roster{Host: edition{Ore: ore[0]}, Guest: edition{Ore: ore[1]}})
			s.dig(pit, 1)
			s.view()
			for s.clock.Now() < time.Hour+limit-frame {
				s.frame(frame)
			}
			left := s.view()
			do(s, mill.drain, bus.None{}) // which follows the guest's last recovery point to the host
			crashed := s.crashCopy()

			log := newestLog(t, crashed)
			marks := log.Keyframes()
			assert.Less(t, log.Info().End-marks[len(marks)-1].Time, limit)
			for i := 1; i < len(marks); i++ {
				require.LessOrEqual(t, marks[i].Time-marks[i-1].Time, limit, "wherever the crash had come")
			}

			for _, build := range []edition{{}, {Version: "2"}} {
				next := startShift(t, copyOf(t, crashed), roster{Host: build, Guest: build})
				assert.Equal(t, left, next.view())
				for at, y := range next.yards {
					assert.Less(t, y.ticks.Load(), int64(limit/frame), "ticks run again in the %s, by version %q", at.name, build.Version)
				}
			}
		})
	}
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	to := t.TempDir()
	require.NoError(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func TestEverySaveHasAKeyframe(t *testing.T) {
	t.Parallel()
	for _, alone := range []bool{true, false} {
		s := startShift(t, t.TempDir(), roster{Host: edition{Ore: overBudget}, NoGuest: alone})
		for _, slot := range []string{"first", "second", "auto"} {
			s.dig(pit, 2)
			if slot == "auto" {
				do(s, lifecycle.LoadScene, lifecycle.SceneRequest{Scene: "deep"})
			} else {
				do(s, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: slot})
			}
			saves, err := lifecycle.ListSaves.Call(patient(t), s.node, lifecycle.ListRequest{Slot: slot})
			require.NoError(t, err)
			require.NoError(t, s.node.Sync())
			marks := newestLog(t, s.dir).Keyframes()
			assert.GreaterOrEqual(t, marks[len(marks)-1].Seq, saves[0].Seq, "slot %s, with no guest: %v", slot, alone)
		}
	}
}

// updating returns a roster in which one site has an edition of its own.
func updating(at *site, e edition) roster {
	if at == pit {
		return roster{Host: e, Retention: keepOne}
	}
	return roster{Guest: e, Retention: keepOne}
}

func inHostAndGuest(t *testing.T, test func(t *testing.T, at *site)) {
	t.Helper()
	for _, at := range []*site{pit, mill} {
		t.Run(at.name, func(t *testing.T) {
			t.Parallel()
			test(t, at)
		})
	}
}

func TestASmallGameLosesNothingToARenamedCommand(t *testing.T) {
	inHostAndGuest(t, func(t *testing.T, at *site) {
		s := startShift(t, t.TempDir(), roster{})
		s.dig(at, 10)
		left := s.view()
		next := startShift(t, s.crash(), updating(at, edition{RenamesDig: true}))
		assert.Equal(t, left, next.view())
		assert.NotContains(t, next.logged.String(), "could not apply")
	})
}

// crashAfterASave returns a large game that crashed with some digs after its newest save, and that save's view.
func crashAfterASave(t *testing.T, at *site, ore int) (dir string, saved mineView, seqs []uint64) {
	t.Helper()
	s := startShift(t, t.TempDir(), updating(at, edition{Ore: ore}))
	s.dig(at, 5)
	s.save("noon")
	saved, seqs = s.view(), s.dig(at, 3)
	return s.crash(), saved, seqs
}

func requireLost(t *testing.T, s *shift, at *site, seqs []uint64) {
	t.Helper()
	var told []uint64
	for _, in := range s.view().Pit.Foreman.Lost {
		assert.Equal(t, at.dig.Topic(), in.Topic)
		told = append(told, in.Seq)
	}
	require.Equal(t, seqs, told)
}

func TestALargeGameReportsWhatARenamedCommandLoses(t *testing.T) {
	inHostAndGuest(t, func(t *testing.T, at *site) {
		dir, saved, seqs := crashAfterASave(t, at, largeOre(at))
		evidence, updated := sessions(t, dir)[0], updating(at, edition{RenamesDig: true})

		s := startShift(t, dir, updated)
		v := s.view()
		assert.Equal(t, saved.of(at).Miners, v.of(at).Miners)
		requireLost(t, s, at, seqs)
		assert.Contains(t, s.logged.String(), fmt.Sprintf("subject=app.%s seqs=%q", at.dig.Topic(), fmt.Sprint(seqs)))
		s.quit()
		s.requireVerifies()

		for range 2 {
			startShift(t, dir, updated).quit()
		}
		assert.Len(t, sessions(t, dir), 2)
		assert.FileExists(t, evidence)
	})
}

func TestASecondCrashLosesNoReport(t *testing.T) {
	inHostAndGuest(t, func(t *testing.T, at *site) {
		dir, _, seqs := crashAfterASave(t, at, overBudget)
		evidence, updated := filepath.Base(sessions(t, dir)[0]), updating(at, edition{RenamesDig: true})
		s := startShift(t, dir, updated)
		requireLost(t, s, at, seqs)
		dir = s.crash()

		// The crash may come at any step of the new session, or before its first.
		log := newestLog(t, dir)
		ends := []uint64{log.Info().FirstSeq - 1}
		for step, err := range log.Steps(0) {
			require.NoError(t, err)
			if step.Input().Kind != bus.KindQuery && len(ends) < 6 {
				ends = append(ends, step.LastSeq())
			}
		}
		for _, end := range ends {
			t.Log("the second crash comes after seq", end)
			cut := copyOf(t, dir)
			rewriteNewestLog(t, cut, end, func(*records.Keyframe) {})
			updated.Host.Version, updated.Guest.Version = "3", "3"
			next := startShift(t, cut, updated)
			requireLost(t, next, at, seqs)
			next.abandon()
			assert.FileExists(t, filepath.Join(cut, "sessions", evidence))
		}
	})
}

// rewriteNewestLog puts in its place a crashed one, which has its first keyframe and its steps up to a seq.
func rewriteNewestLog(t *testing.T, dir string, end uint64, change func(*records.Keyframe)) {
	t.Helper()
	paths := sessions(t, dir)
	aside := filepath.Join(t.TempDir(), "old.rlog")
	require.NoError(t, os.Rename(paths[len(paths)-1], aside))
	old, err := logfile.Open(aside)
	require.NoError(t, err)
	defer old.Close()
	first, err := old.Keyframe(old.Info().FirstSeq - 1)
	require.NoError(t, err)
	change(first)
	log, err := logfile.Create(filepath.Join(dir, "sessions"), old.Header(), first, logfile.Options{NoSync: true})
	require.NoError(t, err)
	for step, err := range old.Steps(0) {
		if require.NoError(t, err); step.LastSeq() <= end {
			require.NoError(t, log.Append(step))
		}
	}
	require.NoError(t, log.Close())
}

func TestADeadGuestOutlastsRetention(t *testing.T) {
	for name, build := range map[string]edition{"the same build": {}, "another build": {MigratesScale: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startShift(t, t.TempDir(), roster{Guest: edition{Ore: overBudget}, Retention: keepOne})
			s.dig(mill, 3)
			s.frame(time.Minute) // so that the last recovery point is a difference
			s.dig(mill, 4)
			left := s.view()
			for i := range 4 {
				s = startShift(t, s.crash(), roster{Host: edition{Version: fmt.Sprint(i / 2)}, Guest: build, NoGuest: true, Retention: keepOne})
				s.dig(pit, 1)
				s.frame(time.Minute)
			}
			require.NoError(t, s.join(s.game.Guests[0]))
			v := s.view()
			assert.Equal(t, left.Mill.Miners, v.Mill.Miners)
			assert.Equal(t, v.Pit.Foreman.Draws, v.Mill.Foreman.Heard)
			assert.Equal(t, v.Mill.Foreman.Draws, v.Pit.Foreman.Heard)

			do(s, mill.drain, bus.None{})
			s = startShift(t, s.crash(), roster{Guest: build, Retention: keepOne})
			assert.Equal(t, v, s.view())
			assert.LessOrEqual(t, len(sessions(t, s.dir)), 3, "the logs that it no longer needs are gone")
		})
	}
}

func TestALargeGuestLosesNothingWhenOnlyTheHostIsUpdated(t *testing.T) {
	for _, fate := range []string{"stays up", "restarts"} {
		t.Run(fate, func(t *testing.T) {
			t.Parallel()
			s := startShift(t, t.TempDir(), roster{Host: edition{Ore: overBudget}, Guest: edition{Ore: largeOre(mill)}})
			s.save("dawn")
			s.dig(mill, 5)
			s.dig(pit, 5)
			left := s.view()

			updated := roster{Host: edition{AddsLamp: true, MigratesScale: true}, NoGuest: fate == "stays up"}
			var next *shift
			if updated.NoGuest {
				s.collapse()
				next = startShift(t, s.dir, updated)
				next.guest = s.guest
			} else {
				next = startShift(t, s.crash(), updated)
			}
			assert.Equal(t, left, next.view())
			next.dig(mill, 1)
			assert.Len(t, next.view().Pit.Foreman.Heard, 6)
			next.quit()
			next.requireVerifies()
			assert.NotContains(t, s.logged.String()+next.logged.String(), "starts over")
		})
	}
}

func TestAChangedTickRateTakesEffectAfterARecovery(t *testing.T) {
	for _, version := range []string{"", "2"} {
		t.Run("version "+version, func(t *testing.T) {
			t.Parallel()
			s := startShift(t, t.TempDir(), roster{Host: edition{TickRate: 10}})
			s.frame(time.Second)
			left := s.view()
			require.Equal(t, time.Second/10, left.Mill.Foreman.LastTick)

			s = startShift(t, s.crash(), roster{Host: edition{TickRate: 50, Version: version}, Guest: edition{Version: version}})
			assert.Equal(t, left, s.view(), "a logged tick keeps its length")
			s.frame(time.Second)
			v := s.view()
			assert.Equal(t, time.Second/50, v.Pit.Foreman.LastTick)
			assert.Equal(t, time.Second/50, v.Mill.Foreman.LastTick)
			s.quit()
			s.requireVerifies()
		})
	}
}

func TestARefusedCommandStaysRefusedUnderABuildThatWouldAcceptIt(t *testing.T) {
	inHostAndGuest(t, func(t *testing.T, at *site) {
		s := startShift(t, t.TempDir(), updating(at, edition{Ore: overBudget}))
		s.save("dawn")
		do(s, at.sell, 1)
		refused := order(s, at.sell, 0)
		require.NotEmpty(t, refused.Fail)
		do(s, at.sell, 2)

		s = startShift(t, s.crash(), updating(at, edition{SellsAny: true}))
		assert.Contains(t, s.logged.String(), "another build")
		assert.Equal(t, refused, s.request(refused.request))
		do(s, at.sell, 0)
		assert.Equal(t, []int{1, 2, 0}, s.look(at, false).Foreman.Sold)
		assert.Empty(t, s.view().Pit.Foreman.Lost)
		s.quit()
		s.requireVerifies()
	})
}

func TestAnUpdateIsSetUpBeforeItGetsTheLoggedCommands(t *testing.T) {
	for name, build := range map[string]edition{"a new global": {NeedsLamp: true}, "a map that Restored makes": {KeepsTally: true}} {
		t.Run(name, func(t *testing.T) {
			inHostAndGuest(t, func(t *testing.T, at *site) {
				s := startShift(t, t.TempDir(), updating(at, edition{Ore: overBudget}))
				s.save("dawn")
				for range 2 { // first with no command to apply, which would give the change away
					left := s.view()
					next := startShift(t, s.crashCopy(), updating(at, build))
					assert.Equal(t, left, next.view())
					next.dig(at, 1)
					next.quit()
					next.requireVerifies()
					s.dig(at, 3)
				}
			})
		})
	}
}

// contents returns every file of a data folder.
func contents(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != "node.pid" {
			files[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

func TestAKeyframeOfANewerVersionIsNotCalledDamaged(t *testing.T) {
	t.Parallel()
	s := startShift(t, t.TempDir(), roster{})
	s.dig(pit, 1)
	dir := s.crash()
	rewriteNewestLog(t, dir, newestLog(t, dir).Info().LastSeq, func(keyframe *records.Keyframe) {
		var err error
		keyframe.Machine, err = cbor.Marshal(map[string]any{"Version": image.Version + 1, "Jobs": "of another shape"})
		require.NoError(t, err)
	})
	before := contents(t, dir)

	_, errStart := newShift(t, dir, roster{})
	log, err := replay.Open(dir)
	require.NoError(t, err)
	defer log.Close()
	_, errVerify := replay.Verify(t.Context(), s.game, log, replay.VerifyOptions{})
	for _, err := range []error{errStart, errVerify} {
		require.ErrorIs(t, err, state.ErrNewer)
		require.NotErrorIs(t, err, state.ErrDamaged)
		assert.NotContains(t, strings.ReplaceAll(err.Error(), dir, ""), "damaged")
	}
	assert.Equal(t, before, contents(t, dir))
}

func TestAnOlderBuildRefusesToRecoverAndChangesNothing(t *testing.T) {
	t.Parallel()
	newer := edition{MigratesScale: true}
	s := startShift(t, t.TempDir(), roster{Host: newer, Guest: newer})
	s.dig(pit, 2)
	s.dig(mill, 2)
	left := s.view()
	dir := s.crash()
	before := contents(t, dir)

	_, err := newShift(t, dir, roster{Retention: keepOne})
	require.ErrorContains(t, err, `"scale"`)
	require.ErrorContains(t, err, "nothing was changed")
	assert.Equal(t, before, contents(t, dir))

	s = startShift(t, dir, roster{Host: newer, Guest: newer, NoGuest: true})
	require.ErrorContains(t, s.join(mill.game(edition{}, newYard(""))), `"scale"`)
	require.NoError(t, s.join(s.game.Guests[0]))
	assert.Equal(t, left, s.view())
}
