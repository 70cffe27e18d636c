package nodetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// sameRules are updates after which the game computes what it did before.
var sameRules = []struct {
	name        string
	host, guest edition
}{
	{"a type is added", edition{AddsLamp: true}, edition{AddsLamp: true}},
	{"a type is dropped", edition{DropsCanary: true}, edition{DropsCanary: true}},
	{"a type is migrated", edition{MigratesScale: true}, edition{MigratesScale: true}},
	{"an event gains a member", edition{GradesDraws: true}, edition{GradesDraws: true}},
	{"an event's fields are swapped", edition{SwapsDraws: true}, edition{SwapsDraws: true}},
	{"only the guest changes", edition{}, edition{Version: "2", AddsLamp: true, DropsCanary: true, MigratesScale: true}},
	{"only the host changes", edition{Version: "2", AddsLamp: true, DropsCanary: true, MigratesScale: true}, edition{}},
}

// oreFor returns how much state the host and the guest have. The less there is,
// the fewer inputs lie after the last recovery point.
func oreFor(seed int) (host, guest int) {
	switch seed % 10 {
	case 0:
		return largeOre(pit), largeOre(mill)
	case 3:
		return 0, 0
	case 7, 8, 9:
		return overBudget, overBudget
	}
	return 100 << 10, 100 << 10
}

func TestAnUpdateAfterACrashGivesTheGameThatAnUpdateAfterAQuitGives(t *testing.T) {
	for seed := range seeds(len(sameRules), 420) {
		update := sameRules[seed%len(sameRules)]
		t.Run(fmt.Sprint(seed, " ", update.name), func(t *testing.T) {
			t.Parallel()
			old, updated := roster{Seed: uint64(seed), Label: "before"}, roster{Host: update.host, Guest: update.guest, Label: "after"}
			old.Host.Ore, old.Guest.Ore = oreFor(seed)

			first := newScript(startShift(t, t.TempDir(), old), seed, "old")
			first.playFor(time.Duration(rounds(45, 100)) * time.Second)
			first.leaveWorkUndone()
			left := first.view()
			crashed := first.crashCopy()
			first.quit()

			var ends []mineView
			var hauls [][]string
			for _, dir := range []string{first.dir, crashed} {
				t.Log("after a crash:", dir == crashed)
				next := newScript(startShift(t, dir, updated), seed, "new")
				require.Equal(t, left, next.view())
				next.requireOnlyPendingTasksRun()
				for _, r := range first.receipts {
					require.Equal(t, r, next.request(r.request), "a resent %s", r.request.Subject)
				}
				require.Equal(t, left, next.view(), "a resent input was applied")

				next.slots = slices.Clone(first.slots)
				next.finishEverything()
				next.playFor(time.Duration(rounds(3, 10)) * time.Second)
				ends, hauls = append(ends, next.view()), append(hauls, next.yards[pit].hauls(), next.yards[mill].hauls())
				next.quit()
				require.NotContains(t, next.logged.String(), "could not apply")
				require.NotContains(t, next.logged.String(), "starts over")
				next.requireVerifies()
			}
			require.Equal(t, ends[0], ends[1])
			require.Equal(t, hauls[:2], hauls[2:])
		})
	}
}

// script plays at random. Each move depends only on the seed and on the game as it then is.
type script struct {
	*shift
	random *rand.Rand
	prefix string // of the names that it makes up
	names  int
	slots  []string

	now      mineView // after the last move
	receipts []receipt
}

func newScript(s *shift, seed int, prefix string) *script {
	return &script{shift: s, random: rand.New(rand.NewPCG(uint64(seed), uint64(prefix[0]))), prefix: prefix, now: s.view()}
}

func oneOf[T any](s *script, list []T) T { return list[s.random.IntN(len(list))] }

func (s *script) upTo(limit time.Duration) time.Duration {
	return time.Duration(1+s.random.Int64N(limit.Milliseconds())) * time.Millisecond
}

func (s *script) newName() string {
	s.names++
	return fmt.Sprint(s.prefix, s.names)
}

// keep notes the receipt of a move, and waits until all that follows from it has happened.
func (s *script) keep(r receipt) {
	s.receipts = append(s.receipts, r)
	s.settle()
}

func (s *script) settle() {
	s.now = s.survey(false)
	for at, y := range s.yards {
		eventually(s.t, "the pending tasks run", func() bool {
			started := y.hauls()
			return !slices.ContainsFunc(s.now.of(at).away(), func(name string) bool { return !slices.Contains(started, name) })
		})
	}
}

func (s *script) pass(span time.Duration) {
	s.frame(span)
	s.keep(do(s.shift, mill.drain, bus.None{}))
}

func (s *script) playFor(span time.Duration) {
	for end := s.clock.Now() + span; s.clock.Now() < end; {
		s.move()
	}
}

func (s *script) move() {
	at := oneOf(s, []*site{pit, pit, mill})
	who, away := oneOf(s, s.now.of(at).Crew), s.now.of(at).away()
	switch n := s.random.IntN(100); {
	case n < 25:
		s.pass(s.upTo(5 * time.Second))
	case n < 37:
		s.keep(do(s.shift, at.dig.To(who), bus.None{}))
	case n < 45:
		s.keep(do(s.shift, at.hire.To(who), bus.None{}))
	case n < 49 && who != at.id("boss"):
		s.keep(do(s.shift, at.fire.To(who), bus.None{}))
	case n < 61:
		when := reminder{Name: oneOf(s, []string{"a", "b", "c"}), After: s.upTo(15 * time.Second), Real: s.random.IntN(3) == 0}
		if s.random.IntN(2) == 0 {
			when.Every = s.upTo(8 * time.Second)
		}
		s.keep(do(s.shift, at.remind.To(who), when))
	case n < 73:
		s.keep(do(s.shift, at.haul.To(who), s.newName()))
	case n < 83 && len(away) > 0:
		s.finish(at, oneOf(s, away))
	case n < 88:
		s.keep(order(s.shift, at.sell, s.random.IntN(2))) // which refuses 0
	case n < 91:
		s.keep(do(s.shift, at.rest, !s.now.of(at).Foreman.Resting && s.random.IntN(2) == 0))
	case n < 93:
		s.keep(do(s.shift, lifecycle.Pause, lifecycle.PauseRequest{Paused: true}))
		s.pass(s.upTo(5 * time.Second))
		s.keep(do(s.shift, lifecycle.Pause, lifecycle.PauseRequest{}))
	case n < 96:
		change := oneOf(s, []bus.Command[lifecycle.SceneRequest]{lifecycle.LoadScene, lifecycle.AddScene, lifecycle.RemoveScene})
		s.keep(s.changeScene(change, oneOf(s, levels))) // which may be loaded already, or not at all
	case n < 98 || len(s.slots) == 0:
		s.slots = append(s.slots, s.newName())
		s.keep(do(s.shift, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: s.slots[len(s.slots)-1]}))
	default:
		s.keep(do(s.shift, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: oneOf(s, s.slots)}))
	}
}

func (s *script) finish(at *site, name string) {
	defer s.yards[at].release(name)()
	eventually(s.t, name+" is back", func() bool {
		v := s.look(at, false)
		return !slices.Contains(v.away(), name)
	})
	s.settle()
}

// leaveWorkUndone makes sure that every seed ends with a task that overtook another, a spawn that is addressed, and timers both fired and pending.
func (s *script) leaveWorkUndone() {
	for _, at := range []*site{pit, mill} {
		boss := at.id("boss")
		s.keep(do(s.shift, at.hire.To(boss), bus.None{}))
		hired := s.now.of(at).Crew[len(s.now.of(at).Crew)-1]
		slow, quick := s.newName(), s.newName()
		s.keep(do(s.shift, at.haul.To(hired), slow))
		s.keep(do(s.shift, at.haul.To(hired), quick))
		s.keep(do(s.shift, at.remind.To(hired), reminder{Name: "soon", After: time.Second, Every: 3 * time.Second, Real: s.random.IntN(2) == 0}))
		s.finish(at, quick)
	}
	s.pass(time.Second + s.upTo(time.Second))
}

func (s *script) requireOnlyPendingTasksRun() {
	s.settle()
	for at, y := range s.yards {
		require.Equal(s.t, s.now.of(at).away(), y.hauls(), "the tasks of the %s", at.name)
	}
}

// finishEverything brings out what a view does not show: the scenes that are not loaded, and the pending tasks.
func (s *script) finishEverything() {
	for _, level := range levels {
		if !slices.Contains(s.now.Pit.Scenes, level) {
			s.keep(s.changeScene(lifecycle.AddScene, level))
		}
	}
	for _, at := range []*site{pit, mill} {
		s.keep(do(s.shift, at.rest, false))
		s.keep(do(s.shift, at.hire.To(at.id("boss")), bus.None{}))
		for _, name := range s.now.of(at).away() {
			s.finish(at, name)
		}
	}
}
