package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Machine runs one process of a game: step(state, input) -> outputs. Live play,
// replay, recovery and tests all drive it through [Machine.Step]; a guest's is
// driven through [Machine.Follow]. It is not safe for concurrent use.
type Machine struct {
	// OnPanic, if set, gets the stack of each panic in the game's code. Stacks
	// differ between runs, so steps do not carry them. A task calls it from its own goroutine.
	OnPanic func(cause string, stack []byte)
	// Running is where the machine keeps the SaveID of the component whose code
	// runs. A driver may point it at memory that outlives the process.
	Running *state.SaveID
	// EngineTicks leaves ticks out of Due, for a driver that uses NextTick.
	EngineTicks bool

	game *Game
	*schema
	table
	core core

	// All of these can be worked out from the table and the core.
	own        component // holds the machine's own timers and tasks
	rosters    [hookCount]roster
	starting   [phaseCount][]*component // those whose next phase it is
	held       []*component             // newcomers that a scene change holds back
	spareQueue []*component             // the memory of the last queue to be emptied
	initTasks  int                      // those that the running job waits for
	timers     timerQueues
	random     *rand.Rand

	tickListeners *roster
	guestsTick    bool

	// These last for one step.
	step      bus.Step
	ctx       Context
	queue     []bus.Message
	nextOut   int // the first message of queue that has not been delivered
	spent     int // payload bytes
	cutOff    bool
	changed   bool // a component was touched
	begun     []uint64
	dropped   []uint64
	building  *blueprint
	watch     *watch
	nesting   int             // of calls into the game
	unloading map[string]bool // the scenes that are being torn down
}

// NewMachine checks a game's definitions and returns a machine whose first
// input must be a [BootInput].
func NewMachine(game *Game) (*Machine, error) {
	s, err := newSchema(game)
	if game.TickRate < 0 || game.TickRate > 10_000 {
		err = errors.Join(err, fmt.Errorf("its TickRate is %d: want 1 to 10000", game.TickRate))
	}
	if err != nil {
		return nil, fmt.Errorf("game %q: %w", game.Name, err)
	}
	m := &Machine{Running: new(state.SaveID), game: game, schema: s, table: newTable(), core: newCore(game, s.versions())}
	m.tickListeners = &s.routes[Tick.Topic()].receivers
	for h := range m.rosters {
		m.rosters[h].order = Hook(h)
	}
	m.ctx.m = m
	m.random = rand.New(worldSource{m})
	return m, nil
}

// Step handles one input, at the given time on the logged clock, to completion.
// The step that it returns, which shares in's bytes, is valid until the next call.
//
// An error means that the input was turned away and nothing changed. It is a
// [*Duplicate] for a resend, and otherwise a [*bus.Error].
func (m *Machine) Step(at time.Duration, in *bus.Message) (*bus.Step, error) {
	if m.core.Guest != nil {
		return nil, bus.ErrRefused.Withf("this machine is a guest's, and only follows its host")
	}
	if err := m.core.Once.check(in); err != nil {
		return nil, err
	}
	admitted := *in
	r, payload, refusal := m.admit(&admitted)
	if refusal != nil && in.Stream == "" {
		return nil, refusal
	}
	m.begin(at)
	if refusal != nil {
		m.record(rejection(in, refusal))
	} else {
		m.deliver(m.record(admitted), r, payload)
	}
	m.finish()
	m.core.Once.remember(&m.step)
	return &m.step, nil
}

func (m *Machine) begin(at time.Duration) {
	m.advanceClock(at)
	m.step = bus.Step{Time: m.core.Now, Messages: reuse(m.step.Messages)}
	m.queue, m.nextOut = reuse(m.queue), 0
	m.begun, m.dropped = m.begun[:0], m.dropped[:0]
	m.spent, m.cutOff, m.changed = 0, false, false
	m.ctx.frame = frame{message: noMessage}
}

// reuse empties a list, and lets go of one that an unusual step has inflated.
func reuse(messages []bus.Message) []bus.Message {
	if cap(messages) > 4096 && len(messages) < cap(messages)/8 {
		return nil
	}
	return messages[:0]
}

// finish runs whatever the input has set in motion.
func (m *Machine) finish() {
	m.settle()
	m.runJobs()
	if m.core.Fatal != "" {
		m.giveUp()
	} else if m.changed && !m.core.Unsaved && !m.core.Stopped {
		m.planAutosave()
	}
}

// Seq returns the seq of the last message.
func (m *Machine) Seq() uint64 { return m.core.Seq }

// Now returns the time of the last step.
func (m *Machine) Now() time.Duration { return m.core.Now }

// Ready reports whether the first scene has started.
func (m *Machine) Ready() bool { return m.core.Ready }

// Busy reports whether the machine is between two worlds, waiting for tasks.
// Its driver holds outside inputs back meanwhile, so that none reaches a
// component whose saved state is about to replace its own.
func (m *Machine) Busy() bool { return (!m.core.Ready || m.core.Rebuilding) && !m.Done() }

// Done reports whether the machine has quit or cannot go on.
func (m *Machine) Done() bool { return m.core.Stopped || m.core.Fatal != "" }

// Err returns why the machine could not go on, or nil.
func (m *Machine) Err() error {
	if m.core.Fatal == "" {
		return nil
	}
	return fatalError{m.core.Fatal, m.core.Damaged}
}

type fatalError struct {
	text    string
	damaged bool
}

func (e fatalError) Error() string        { return e.text }
func (e fatalError) Is(target error) bool { return e.damaged && target == state.ErrDamaged }

// View calls read with a read-only context, between steps. Nothing is logged.
func (m *Machine) View(read func(*Context)) (err error) {
	defer recoverInto(&err)
	defer m.enter(frame{message: noMessage, readOnly: true, unlogged: true})()
	read(&m.ctx)
	return nil
}

// Ask answers a query between steps, as its sender would have been answered.
// Nothing is logged.
func (m *Machine) Ask(query bus.Message) ([]byte, error) {
	query.Source = cmp.Or(query.Source, bus.SourceOwner)
	r, payload, refusal := m.address(&query)
	if refusal != nil {
		return nil, refusal
	}
	if r == nil || r.Kind != bus.KindQuery {
		return nil, bus.ErrBadPayload.Withf("%s is not a query", query.Topic)
	}
	defer m.enter(frame{message: noMessage, unlogged: true})()
	answer, refusal := m.answer(&query, noMessage, r, payload)
	if refusal != nil {
		return nil, refusal
	}
	return answer, nil
}

// Picture returns what the game's Picture draws now, or "" if it has none.
func (m *Machine) Picture() (picture string, err error) {
	if m.game.Picture != nil {
		err = m.View(func(ctx *Context) { picture = m.game.Picture(ctx) })
	}
	return picture, err
}
