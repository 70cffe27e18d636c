package lifecycle

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

var (
	// SystemsReady is raised at boot, once every Init and asynchronous init is done.
	SystemsReady = bus.NewSignal("lifecycle", "systems-ready")
	// Started is raised when the first scene is ready, with the slot that was loaded, if one was.
	Started = bus.NewEvent[SlotRequest]("lifecycle", "started")
	// Failed reports an error or panic in the game's code, or a process that missed a barrier.
	Failed = bus.NewEvent[Failure]("lifecycle", "failed")
	// Rejected stands in the log for a numbered input that was turned away.
	Rejected = bus.NewEvent[bus.None]("lifecycle", "rejected")
	// Quit saves to "auto" and tears the game down. It replies when that is done.
	Quit = bus.NewCommand[bus.None]("lifecycle", "quit")
	// Stopped is the last event of a session that ended in order.
	Stopped = bus.NewEvent[bus.None]("lifecycle", "stopped")
	// GetStatus asks what [Machine.Status] returns.
	GetStatus = bus.NewQuery[bus.None, Status]("lifecycle", "get")

	boot   = bus.NewCommand[BootOptions]("lifecycle", "boot")
	resume = bus.NewCommand[ResumeOptions]("lifecycle", "resume")
)

// Failure is the payload of [Failed].
type Failure struct {
	ID        state.SaveID `json:"id,omitzero"`
	Component string       `json:"component"` // its type; empty if no component is to blame
	Hook      string       `json:"hook"`      // or the topic of the message being handled
	Cause     string       `json:"cause"`
}

func (f *Failure) Error() string {
	if f.Component == "" {
		return fmt.Sprintf("%s failed: %s", f.Hook, f.Cause)
	}
	return fmt.Sprintf("%s %v failed in %s: %s", f.Component, f.ID, f.Hook, f.Cause)
}

// Status is a summary of a machine. Its lists are never nil, so JSON shows them as lists.
type Status struct {
	Scenes     []string `json:"scenes"`
	Paused     bool     `json:"paused"`
	GameTime   float64  `json:"game_time"` // in seconds
	Components int      `json:"components"`
	Processes  []string `json:"processes"`
}

// Status returns a summary of the machine as it is now.
func (m *Machine) Status() Status {
	s := Status{
		Scenes: append([]string{}, m.core.World.Loaded...), Paused: m.core.Paused, GameTime: m.core.GameTime.Seconds(),
		Processes: append([]string{}, slices.Sorted(maps.Keys(m.core.Processes))...),
	}
	for _, k := range m.kinds {
		s.Components += k.members.count()
	}
	return s
}

// BootOptions say how a session begins. By default it loads "auto", or begins a
// new game if there is no such slot.
type BootOptions struct {
	Seed   uint64    `json:"seed,string"` // of a new game
	Date   time.Time `json:"date"`
	New    bool      `json:"new,omitzero"`
	Load   string    `json:"load,omitzero"`
	Strict bool      `json:"strict,omitzero"` // stop at the first failure
}

// BootInput returns the first input of a new machine.
func BootInput(o BootOptions) bus.Message {
	o.Date = o.Date.UTC()
	return driverInput(boot, bus.SourceHost, o)
}

func (m *Machine) boot(o *BootOptions) error {
	m.core.Booted, m.core.Strict, m.core.Zero = true, o.Strict, o.Date.Add(-m.core.Now)
	m.core.World = newWorld(o.Seed)
	j := &job{Kind: jobBoot, Slot: o.Load}
	if salvaged := m.handling().Blob; len(salvaged) > 0 {
		j.Result, m.core.Salvaging = slices.Clone(salvaged), true
	} else if o.Load == "" && !o.New {
		j.Slot, j.Optional = autoSlot, true
	}
	m.core.Jobs = append(m.core.Jobs, j)
	return nil
}

// ResumeOptions say how a session goes on after a crash.
type ResumeOptions struct {
	Date time.Time `json:"date"`
	// Rebuilt says that the game's code had changed, so that the game was
	// rebuilt from its recorded state. See [Recovery].
	Rebuilt bool `json:"rebuilt,omitzero"`
	// DiedIn is the topic of the input during which the process ended, if it did.
	DiedIn string `json:"died_in,omitzero"`
	// Quarantine is a component that keeps killing the process. It is marked failed.
	Quarantine state.SaveID `json:"quarantine,omitzero"`
}

// resumeInput returns the input with which a recovered machine goes on. It
// calls off an unfinished quit, and starts the pending tasks again.
func resumeInput(o ResumeOptions) bus.Message {
	o.Date = o.Date.UTC()
	return driverInput(resume, bus.SourceHost, o)
}

func (m *Machine) resume(o *ResumeOptions) error {
	c := &m.core
	c.Zero, c.Fatal, c.Closing, c.Final = o.Date.Add(-c.Now), "", false, false
	c.Jobs = slices.DeleteFunc(c.Jobs, func(j *job) bool {
		if j.Kind == jobQuit {
			m.callOff(j)
		}
		return j.Kind == jobQuit
	})
	if c.Salvaging {
		c.Salvaging, c.Jobs = false, append(c.Jobs, &job{Kind: jobGather})
		tell(m, Started, SlotRequest{})
		return nil
	}
	m.reindex() // strict mode may have stopped it in the middle of a batch
	m.begun = append(m.begun, slices.Sorted(maps.Keys(c.Tasks))...)
	m.releasePauses(bus.SourceAdapter)
	m.extendDeadlines()
	if culprit := m.byID[o.Quarantine]; culprit != nil && culprit.active() {
		m.fail(culprit, o.DiedIn, errors.New("the process died in its code twice running"))
	}
	return nil
}

func (m *Machine) callOff(j *job) {
	if j.Task != 0 {
		m.endTask(&m.own, j.Task)
		m.dropped = append(m.dropped, j.Task)
	}
	if j.Barrier != nil {
		m.cancelAlarm(alarmCall{For: forBarrier})
	}
	m.reply(j.Reply, nil, bus.ErrFailed.Withf("the game crashed while quitting, and was recovered"))
}

func raiseSystemsReady(m *Machine, _ *job) error {
	if !m.core.SystemsReady {
		signal := bus.Message{Kind: bus.KindEvent, Topic: SystemsReady.Topic(), Source: bus.SourceHost, Cause: m.cause(), Data: []byte("{}")}
		m.deliver(m.record(signal), m.routes[signal.Topic], nil)
	}
	return nil
}

func (m *Machine) quit(*bus.None) error {
	if m.core.Closing {
		return nil
	}
	err := m.request(&job{Kind: jobQuit, Slot: autoSlot})
	m.core.Closing = err == nil && !m.core.Salvaging
	return err
}

// stop tears everything down. It then puts the components back in view, so
// that the last moment of a session can be asked about like any other.
func stop(m *Machine, _ *job) error {
	ran, loaded := filter(m.all(), (*component).active), m.core.World.Loaded
	values := make([]any, len(ran))
	for i, c := range ran {
		values[i] = c.value
	}
	m.tearDown(func(*component) bool { return true })
	tell(m, Stopped, bus.None{})
	m.settle()
	for i, c := range ran {
		c.value, c.Next = values[i], phaseEnded
	}
	for _, c := range filter(m.all(), func(c *component) bool { return c.kind != nil && c.value == nil }) {
		m.remove(c)
	}
	m.core.World.Loaded, m.core.Stopped = loaded, true
	m.reindex()
	return nil
}

// giveUp winds up a machine that cannot go on. After a failed boot, what had
// started stops in reverse; a running game is left for recovery.
func (m *Machine) giveUp() {
	for _, j := range m.core.Jobs {
		if m.core.Guest != nil {
			m.arriveFor(j, m.Err())
		} else if !m.core.Ready {
			m.reply(j.Reply, nil, m.Err())
		}
	}
	if !m.core.Ready && !m.core.Stopped {
		m.dropTasks(&m.own)
		m.core.Jobs = nil
		_ = stop(m, nil)
	}
	m.settle()
}
