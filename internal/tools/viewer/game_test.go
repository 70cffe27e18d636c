package viewer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

var (
	deposit   = bus.NewCommand[payment]("bank", "deposit")
	deposited = bus.NewEvent[payment]("bank", "deposited")
	explode   = bus.NewCommand[bus.None]("vault", "explode")

	turn = bus.NewCommand[setting]("vault", "turn")
	fill = bus.NewCommand[payment]("vault", "fill") // adds to every shelf, and lights that many more lamps

	dialID    = state.IDFor("dial")
	accountID = state.IDFor("account")
)

type payment struct {
	Amount int64  `json:"amount"`
	Note   string `json:"note,omitempty"`
}

type account struct {
	Balance int64
	Key     uint64
	Note    string
	Boxes   map[[2]int]int
}

type vault struct{ Shelves []int }

type lamp struct{ Lit bool }

// dial is what the command turn sets, or makes. With no level, it is destroyed.
type dial struct {
	Level float64
}

type setting struct {
	Level string `json:"level,omitempty"`
}

// bank is a small game. It takes fee from each deposit above 100, so that two
// builds can diverge.
func bank(fee int64) *lifecycle.Game {
	hall := func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("vault"), &vault{Shelves: make([]int, 250)})
		return nil
	}
	street := func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("lamp"), &lamp{})
		return nil
	}
	return &lifecycle.Game{
		Name: "bank", Version: fmt.Sprintf("1.%d", fee),
		Types: []lifecycle.Type{
			lifecycle.Define[account]("account", lifecycle.Raises(deposited), lifecycle.Handle(deposit, func(a *account, ctx *lifecycle.Context, p payment) error {
				if p.Amount == 0 {
					return errors.New("nothing to deposit: " + p.Note)
				}
				if a.Balance, a.Note = a.Balance+p.Amount, p.Note; p.Amount > 100 {
					a.Balance -= fee
				}
				a.Boxes[[2]int{1, 2}]++
				deposited.Raise(ctx, p)
				return nil
			})),
			lifecycle.Define[lamp]("lamp"),
			lifecycle.Define[vault]("vault", lifecycle.Handle(explode, func(*vault, *lifecycle.Context, bus.None) error { panic("boom") }),
				lifecycle.Handle(fill, func(v *vault, ctx *lifecycle.Context, p payment) error {
					for i := range v.Shelves {
						v.Shelves[i] += int(1 + fee)
					}
					for range p.Amount {
						lifecycle.Spawn(ctx, &lamp{})
					}
					return nil
				}),
				lifecycle.Handle(turn, func(_ *vault, ctx *lifecycle.Context, s setting) error {
					level, _ := strconv.ParseFloat(s.Level, 64)
					d, ok := lifecycle.RefTo[dial](dialID).Get(ctx)
					switch {
					case s.Level == "":
						ctx.Destroy(dialID)
					case ok:
						d.Level = level
					default:
						lifecycle.SpawnAs(ctx, dialID, &dial{level})
					}
					return nil
				})),
			lifecycle.Define[dial]("dial"),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, accountID, &account{Key: math.MaxUint64, Boxes: map[[2]int]int{}})
			return nil
		},
		Scenes:     lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{"hall": hall, "street": street}),
		FirstScene: "hall",
		Picture: func(ctx *lifecycle.Context) string {
			if a, ok := lifecycle.RefTo[account](accountID).Get(ctx); ok {
				return a.Note
			}
			return ""
		},
	}
}

// recorder writes a session of the bank on a clock that advances a second with
// each input.
type recorder struct {
	t       *testing.T
	dir     string
	machine *machine.Host
	log     *logfile.Writer
	now     time.Duration
	sparse  bool           // leave the captures out
	find    *eventlog.Find // for the next log's header
}

func record(t *testing.T) *recorder {
	t.Helper()
	r := recordNothing(t)
	r.step(machine.BootInput(machine.BootOptions{Seed: math.MaxUint64, Date: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), New: true}))
	return r
}

func recordNothing(t *testing.T) *recorder {
	t.Helper()
	host, err := machine.NewHost(machine.WithApplication(bank(0)), machine.Options{})
	require.NoError(t, err)
	r := &recorder{t: t, dir: t.TempDir(), machine: host}
	r.create("")
	return r
}

func (r *recorder) create(parent string) {
	header := logfile.ThisBuild("bank", "1.0")
	header.Seed, header.Parent, header.Find = math.MaxUint64, parent, r.find
	log, err := logfile.Create(filepath.Join(r.dir, "sessions"), header, r.keyframe(), logfile.Options{NoSync: true})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { log.Close() })
	r.log = log
}

func (r *recorder) keyframe() *records.Keyframe {
	keyframe, err := r.machine.Keyframe()
	require.NoError(r.t, err)
	return keyframe
}

// step logs an input, and the results of the tasks that it starts.
func (r *recorder) step(in bus.Message) (seq uint64) {
	out, err := r.machine.Step(r.now, &in)
	require.NoError(r.t, err)
	step, started := out.Step, out.Start
	seq, step.Input().Cause = step.Input().Seq, in.Cause // the machine keeps only a guest's
	if step.Captured = !r.sparse; step.Captured {
		step.Capture, err = r.machine.Capture()
		require.NoError(r.t, err)
	}
	require.NoError(r.t, r.log.Append(step))
	if r.log.KeyframeDue() {
		require.NoError(r.t, r.log.Keyframe(r.keyframe()))
	}
	for _, work := range started {
		r.step(work.Run(context.Background(), savestore.New(r.dir), func(bus.Message) {}))
	}
	return seq
}

func (r *recorder) send(topic string, payload any) uint64 {
	data, err := bus.Encode(payload)
	require.NoError(r.t, err)
	r.now += time.Second
	return r.step(bus.Message{Topic: topic, Source: bus.SourceOwner, Data: data})
}

func (r *recorder) deposit(amount int64, note string) uint64 {
	return r.send(deposit.Topic(), payment{amount, note})
}

func (r *recorder) save(slot string) {
	r.send(lifecycle.WriteSave.Topic(), lifecycle.SaveRequest{Slot: slot})
}

// sync makes what was recorded readable, and returns the data folder.
func (r *recorder) sync() string {
	require.NoError(r.t, r.log.Sync())
	return r.dir
}

func (r *recorder) seal() string {
	require.NoError(r.t, r.log.Seal(r.keyframe()))
	return r.dir
}

// carryOn ends the session and starts its child.
func (r *recorder) carryOn() {
	r.seal()
	r.create(r.log.Session())
}
