package machine

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/lifecycle"
)

// Options connect a machine to its driver. None of them changes what a step does.
type Options struct {
	// OnPanic, if set, gets the stack of each panic in the game's code. Stacks
	// differ between runs, so steps do not carry them. A task calls it from its own goroutine.
	OnPanic func(cause string, stack []byte)
	// EngineTicks leaves ticks out of [Host.Due], for a driver that uses [Host.NextTick].
	EngineTicks bool
	// Format1 encodes state as a log of format 1 has it, for a replay that is compared with one.
	Format1 bool
	// LeftOut marks the secrets for which the log of a replay has stand-ins, or is nil. The machine adds its own to them.
	LeftOut *secret.Marks
}

// Machine is the core that a [Host] and a [Guest] share. It is not safe for concurrent use.
type Machine struct {
	game    *lifecycle.Game
	options Options
	*schema
	role   role
	budget budget

	// process is the name that this machine's records have in the host's table,
	// and taskSource is the source of its tasks' reports.
	process, taskSource string

	state   image.State
	table   table
	timers  timers
	tasks   tasks
	replies replies
	jobs    jobs

	courier  courier
	scope    scope
	cast     cast
	loader   loader
	command  command
	journal  journal
	watchers watchers

	recording  *Recording  // of the log that a guest is replaying, or nil
	newRule    string      // see [Machine.NewRule]
	invariants []invariant // sorted at the first check
	guestsTick bool
	changed    bool         // this step has touched something that is saved
	frozen     *Frozen      // the machine after this step, once somebody has asked for it
	stillsFree *atomic.Bool // the last Frozen has finished with the components' stills
	imageSize  int          // of the last keyframe
	pieces     int          // in its components
	output     Output
}

// role is all that the host and a guest do differently.
type role interface {
	// number returns the seq of a message that joins the step.
	number(*bus.Message) uint64
	// dispatch takes a message from the queue. It is not live if the machine has halted.
	dispatch(message *bus.Message, live bool)
	// drawID returns the generator for one new SaveID.
	drawID() *rand.PCG
	// logsQueries reports whether the queries that a component asks, and their answers, join the step.
	logsQueries() bool
	// pauseRequested is told when a request is made or released, and
	// pauseWanted reports whether the game should now be paused.
	pauseRequested(requester string, hold bool)
	pauseWanted() bool
	// tearingDown is told when a job is about to replace a world or some scenes.
	tearingDown(*job)
	// taskError returns the error that ends a job, given that of its task.
	taskError(*bus.Error) *bus.Error
	// jobEnded tells whoever waits for a job how it went. jobAbandoned is called
	// in its place if the machine halts first.
	jobEnded(*job)
	jobAbandoned(*job)
	// letters returns what this process has sent, and a load must send again.
	letters() []image.Letter
	// addTo adds the role's own part to a keyframe's image.
	addTo(*image.Machine)
}

// Check returns what is wrong with a game's definitions, or nil.
func Check(game *lifecycle.Game) error {
	_, err := newSchema(game)
	return err
}

// newMachine returns a machine with no components, no role and no state.
func newMachine(game *lifecycle.Game, o Options) (*Machine, error) {
	s, err := newSchema(game)
	if err != nil {
		return nil, err
	}
	s.format1 = o.Format1
	m := &Machine{game: game, options: o, schema: s}
	m.courier.m, m.loader.m, m.command.m = m, m, m
	m.empty()
	m.scope.init(m)
	m.cast.init(m)
	m.jobs = jobs{stages: m.loader.stages(), settle: m.courier.settle, halted: m.halted, ended: m.endJob}
	handle(m, lifecycle.Tick.Declaration(), m.tick)
	handle(m, lifecycle.TaskProgress.Declaration(), m.taskProgress)
	handle(m, taskDone.Declaration(), m.taskDone)
	answer(m, lifecycle.GetStatus.Declaration(), func(*bus.None) (any, error) { return m.Status(), nil })
	return m, nil
}

// empty leaves the machine with no components, and nothing that belongs to one.
func (m *Machine) empty() {
	m.table, m.timers, m.tasks, m.replies, m.frozen = newTable(), timers{}, tasks{}, replies{}, nil
	m.table.journal, m.timers.journal, m.tasks.journal, m.replies.journal = &m.journal, &m.journal, &m.journal, &m.journal
}

// build returns what a new session takes from the game.
func (m *Machine) build() image.Build {
	return image.Build{
		GameVersion:     m.game.Version,
		Types:           m.versions(),
		Topics:          m.received,
		FirstScene:      m.game.FirstScene,
		TickEvery:       time.Second / time.Duration(cmp.Or(m.game.TickRate, defaultTickRate)),
		AutosaveEvery:   cmp.Or(m.game.AutosaveEvery, defaultAutosaveEvery),
		BarrierDeadline: cmp.Or(m.game.BarrierDeadline, defaultBarrierDeadline),
		Await:           m.game.Await,
	}
}

// begin starts a step, at a time on the logged clock.
func (m *Machine) begin(at time.Duration) {
	m.advanceClock(at)
	m.courier.begin(m.state.Now)
	m.tasks.begun, m.tasks.dropped = m.tasks.begun[:0], m.tasks.dropped[:0]
	m.changed, m.frozen, m.scope.frame = false, nil, frame{message: noMessage}
}

// finish runs whatever the step's input has set in motion.
func (m *Machine) finish() {
	m.courier.settle()
	m.jobs.run()
	if m.scope.checkPeeks(); m.halted() {
		m.giveUp()
	}
	m.scope.rest()
	m.watchers.stepped(m)
}

func (m *Machine) isHost() bool { return m.process == "" }

// Seq returns the seq of the last message.
func (m *Machine) Seq() uint64 { return m.state.Seq }

// Now returns the time of the last step.
func (m *Machine) Now() time.Duration { return m.state.Now }

// Ready reports whether the first scene has started.
func (m *Machine) Ready() bool { return m.state.Ready }

// BetweenWorlds reports whether a boot, load or scene change waits for tasks, so that there is no whole game.
func (m *Machine) BetweenWorlds() bool { return (!m.state.Ready || m.state.Swapping) && !m.Done() }

// Done reports whether the machine has quit or cannot go on.
func (m *Machine) Done() bool { return m.state.Stopped || m.halted() }

// Running says whose code is running. The watchdog and the crash sidecar read it.
func (m *Machine) Running() *Running { return &m.scope.running }

// Status returns a summary of the machine as it is now.
func (m *Machine) Status() lifecycle.Status {
	s := lifecycle.Status{
		Scenes: append([]string{}, m.state.World.Loaded...), Paused: m.state.Paused, GameTime: m.state.GameTime.Seconds(),
		Processes: append([]string{}, sortedKeys(m.state.Processes)...), Players: sortedKeys(m.state.Players),
	}
	if m.state.Speed != image.Normal {
		s.Speed = m.state.Speed.Factor()
	}
	for _, k := range m.kinds {
		s.Components += k.members.count()
	}
	return s
}

// View calls read with a read-only context, between steps. Nothing is logged.
func (m *Machine) View(read func(*lifecycle.Context)) (err error) {
	defer recoverInto(&err)
	defer m.scope.rest()
	defer m.scope.enter(frame{message: noMessage, readOnly: true, unlogged: true})()
	read(&m.scope.ctx)
	return nil
}

// Picture returns what the game's Picture draws now, or "" if it has none.
func (m *Machine) Picture() (picture string, err error) {
	if m.game.Picture != nil {
		err = m.View(func(ctx *lifecycle.Context) { picture = m.game.Picture(ctx) })
	}
	return picture, err
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
