package replaytest

import (
	"context"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// Trader is the component of the guest "market". It takes an order whenever the troll is hurt.
type Trader struct{ Orders int }

// TraderID is the trader's SaveID.
var TraderID = state.IDFor("trader")

// WithMarket returns a build of the game that has a guest. greed is added to every order.
func (r Rules) WithMarket(greed int) *lifecycle.Game {
	game := r.Game()
	game.Guests = []*lifecycle.Game{{
		Name: "market",
		Types: []lifecycle.Type{lifecycle.Define[Trader]("trader", lifecycle.On(Hurt, func(t *Trader, ctx *lifecycle.Context, a Amount) error {
			if t.Orders += 1 + greed; a.N%2 == 0 {
				Walk.Send(ctx, Amount{1})
			}
			return nil
		}))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, TraderID, &Trader{})
			return nil
		},
	}}
	return game
}

// Trade is a play of the game with its guest, drawn from a seed. Its steps and
// seqs do not depend on Sparse, so two recordings of it can be compared.
type Trade struct {
	Seed   uint64
	Sparse bool // few steps are captured, in either process
	Loads  bool // it saves and loads now and then
	// Elsewhere says that the log is to name another executable than the running one.
	Elsewhere bool
}

// Moment is what both processes really held after one step.
type Moment struct {
	Input, Last uint64
	Records     []state.Record
}

// RequireIn fails unless a slot has the hero and the trader as they were at this moment.
func (m Moment) RequireIn(t testing.TB, slot *state.Slot) {
	t.Helper()
	want, got := records.SetOf(m.Records), records.SetOf(slot.Records)
	for _, id := range []state.SaveID{HeroID, TraderID} {
		require.Equal(t, want[id].State, got[id].State, "%s at seq %d", want[id].Type, m.Input)
	}
}

// Reading is a play, and a build that reads its log.
type Reading struct {
	Trade
	Name     string
	Game     *lifecycle.Game // nil for the toolbox
	Faithful bool            // it is the build that was recorded
}

// Readings returns the ways in which a tool may meet one play.
func Readings() []Reading {
	const seed = 5 // with this one, a load does hide a difference
	changed := Rules{Stride: 1}.WithMarket(1)
	return []Reading{
		{Trade{Seed: seed}, "no code", nil, false},
		{Trade{Seed: seed}, "the same build", Rules{}.WithMarket(0), true},
		{Trade{Seed: seed}, "other rules in the same executable", changed, false},
		{Trade{Seed: seed, Loads: true, Elsewhere: true}, "a new executable, whose difference a load can hide", changed, false},
	}
}

// RecordBoth records the play with every step captured, and again with sparse captures.
func (tr Trade) RecordBoth(t testing.TB) (whole, sparse string, truth []Moment) {
	t.Helper()
	tr.Sparse = false
	whole, truth = tr.Record(t)
	tr.Sparse = true
	sparse, again := tr.Record(t)
	require.Len(t, again, len(truth))
	return whole, sparse, truth
}

// Record plays Rules{}.WithMarket(0) into a new data folder, and leaves its log unsealed.
func (tr Trade) Record(t testing.TB) (dir string, truth []Moment) {
	t.Helper()
	d := &trading{t: t, Trade: tr, dir: t.TempDir(), game: Rules{}.WithMarket(0), captures: rand.New(rand.NewPCG(tr.Seed, 1))}
	var err error
	d.host, err = machine.NewHost(machine.WithApplication(d.game), machine.Options{})
	require.NoError(t, err)
	header := logfile.ThisBuild(d.game.Name, "")
	if tr.Elsewhere {
		header.Program = "another"
	}
	d.log, err = logfile.Create(filepath.Join(d.dir, "sessions"), header, d.keyframe(), logfile.Options{NoSync: true})
	require.NoError(t, err)

	join, err := machine.JoinInput(d.game.Guests[0], false)
	require.NoError(t, err)
	d.step(machine.BootInput(machine.BootOptions{Seed: tr.Seed, New: true}))
	d.post(join)
	d.deliver(len(d.mail) + 100)
	play := rand.New(rand.NewPCG(tr.Seed, 0))
	for i := range 60 {
		switch n := play.IntN(10); {
		case tr.Loads && i%20 == 5:
			d.step(Input(lifecycle.WriteSave, lifecycle.SaveRequest{Slot: "camp"}))
			d.deliver(100)
		case tr.Loads && i%20 == 15:
			d.step(Input(lifecycle.LoadSave, lifecycle.SlotRequest{Slot: "camp"}))
		case n < 6:
			d.step(By(Hit, n))
		default:
			d.step(By(Walk, n))
		}
		d.deliver(play.IntN(4)) // so the guest's mail is often behind
	}
	d.deliver(1000)
	require.NoError(t, d.log.Close())
	return d.dir, d.truth
}

// trading drives a host and its guest on one goroutine.
type trading struct {
	Trade
	t        testing.TB
	dir      string
	game     *lifecycle.Game
	host     *machine.Host
	guest    *machine.Guest
	log      *logfile.Writer
	captures *rand.Rand

	mail   []letter // on its way to the host
	raised uint64   // how much of the guest's outbox has been posted
	truth  []Moment
}

type letter struct {
	bus.Message
	report bool
}

func (d *trading) keyframe() *records.Keyframe {
	k, err := d.host.Keyframe()
	require.NoError(d.t, err)
	return k
}

func (d *trading) post(in bus.Message) {
	in.Source = bus.GuestPrefix + "market"
	d.mail = append(d.mail, letter{Message: in})
}

func (d *trading) deliver(most int) {
	for ; most > 0 && len(d.mail) > 0; most-- {
		next := d.mail[0]
		d.mail = d.mail[1:]
		d.run(next)
	}
}

func (d *trading) step(in bus.Message) { d.run(letter{Message: in}) }

func (d *trading) captured() bool { return !d.Sparse || d.captures.IntN(8) == 0 }

func (d *trading) run(in letter) {
	if in.Source == "" {
		in.Source = bus.SourceOwner
	}
	out, err := d.host.Step(time.Duration(len(d.truth))*time.Millisecond, &in.Message)
	if err != nil && in.report { // a load has overtaken it
		d.run(letter{Do(Fall), true})
		return
	}
	require.NoError(d.t, err)
	step := machine.CloneStep(out.Step)
	for _, work := range out.Start {
		d.mail = append(d.mail, letter{Message: work.Run(context.Background(), savestore.New(d.dir), func(bus.Message) {})})
	}
	if step.Captured = d.captured(); step.Captured {
		step.Capture, err = d.host.Capture()
		require.NoError(d.t, err)
	}
	require.NoError(d.t, d.log.Append(step))
	if len(d.truth)%37 == 36 {
		require.NoError(d.t, d.log.Keyframe(d.keyframe()))
	}
	if d.guest == nil {
		d.guest, err = machine.NewGuest(d.game.Guests[0], machine.Options{}, step)
		require.NoError(d.t, err)
	}
	held, err := d.host.Records()
	require.NoError(d.t, err)
	if d.guest != nil {
		held = append(slices.DeleteFunc(held, func(r state.Record) bool { return r.Process != "" }), d.hear(step, !in.report)...)
	}
	set := records.Set{}
	set.Apply(held) // it copies
	d.truth = append(d.truth, Moment{step.Input().Seq, step.LastSeq(), slices.Collect(maps.Values(set))})
}

// hear runs the guest on a step, and returns its records.
func (d *trading) hear(step *bus.Step, mayReport bool) []state.Record {
	out, err := d.guest.Follow(step)
	require.NoError(d.t, err)
	for _, in := range d.guest.Outbox(d.raised) {
		d.raised = in.N
		d.post(in)
	}
	for _, work := range out.Start {
		d.post(work.Run(context.Background(), nil, func(bus.Message) {}))
	}
	if mayReport && d.guest.Settled() {
		var capture bus.Message
		if !d.guest.NeedsPoint() && d.captured() {
			capture, err = d.guest.ReportCapture()
		}
		if d.report(capture, err); d.guest.NeedsPoint() || len(d.truth)%11 == 0 {
			d.report(d.guest.ReportPoint())
		}
	}
	held, err := d.guest.Records()
	require.NoError(d.t, err)
	return held
}

// report posts a report of the guest's state. If there is none, an input that does nothing keeps the seqs in line.
func (d *trading) report(in bus.Message, err error) {
	require.NoError(d.t, err)
	if in.Blob == nil {
		in = Do(Fall)
	}
	d.mail = append(d.mail, letter{in, true})
}
