package lifecycle

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"
)

// core is every part of a machine that is not a component. It is plain data,
// which is what lets a keyframe hold a whole machine.
type core struct {
	Seq  uint64
	Now  time.Duration
	Zero time.Time // the date when Now was 0

	// These are taken from the Game when a session boots, so that a replay has
	// them whatever flags the recording build was given.
	FirstScene      string
	TickEvery       time.Duration
	AutosaveEvery   time.Duration
	BarrierDeadline time.Duration
	Await           []string
	Types           map[string]int // each type's version

	Booted       bool // the first input has arrived
	Salvaging    bool // it booted from a crashed game's recorded state, and has not had all its inputs
	SystemsReady bool
	Ready        bool // the first scene has started
	Gathering    bool // boot waits for other processes
	Rebuilding   bool // between tearing a world or scene down and starting the next
	Closing      bool
	Final        bool   // the last save has been cut
	Stopped      bool   // every component has been torn down
	Fatal        string // why the machine cannot go on
	Damaged      bool   // Fatal is about a damaged file
	Strict       bool

	World    world
	Horizon  phase // how far newcomers may get through their start-up
	Jobs     []*job
	FromAuto bool // the slot "auto" holds an earlier moment of this very game
	Unsaved  bool // something has changed since the last autosave

	GameTime time.Duration
	NextTick time.Duration
	Pausers  map[string]bool
	Paused   bool

	LastTask  uint64
	Tasks     map[uint64]*task
	Pending   map[uint64]*pending
	Asked     map[uint64]letter // queries of our components that another process has yet to answer
	Once      once
	Processes map[string]*process
	Guest     *guest // nil in the host
}

func newCore(game *Game, types map[string]int) core {
	c := core{
		FirstScene:      game.FirstScene,
		TickEvery:       time.Second / time.Duration(cmp.Or(game.TickRate, defaultTickRate)),
		AutosaveEvery:   cmp.Or(game.AutosaveEvery, defaultAutosaveEvery),
		BarrierDeadline: cmp.Or(game.BarrierDeadline, defaultBarrierDeadline),
		Await:           game.Await,
		Types:           types,
		Horizon:         phaseInit,
	}
	_ = c.prepare()
	return c
}

// prepare readies a new or decoded core. Logs come from strangers, so it refuses
// one that the machine would trip over.
func (c *core) prepare() error {
	if c.TickEvery <= 0 || c.Horizon >= phaseCount || slices.ContainsFunc(c.Jobs, c.malformed) || slices.Contains(c.Once.Recent, nil) ||
		hasNil(c.Tasks) || hasNil(c.Pending) || hasNil(c.Processes) || hasNil(c.Once.Streams) {
		return errors.New("its machine is malformed")
	}
	c.World.fill()
	ensure(&c.Pausers)
	ensure(&c.Tasks)
	ensure(&c.Pending)
	ensure(&c.Asked)
	ensure(&c.Processes)
	ensure(&c.Once.Streams)
	c.Once.reindex()
	return nil
}

func (c *core) malformed(j *job) bool {
	return j == nil || j.Stage < 0 || len(j.Data) > len(j.Scenes) || j.Kind == jobScene && len(j.Scenes)+len(j.Leaving) == 0 ||
		j.Task != 0 && (c.Tasks[j.Task] == nil || !c.Tasks[j.Task].Owner.IsZero())
}

func hasNil[K comparable, V any](m map[K]*V) bool {
	return slices.Contains(slices.Collect(maps.Values(m)), nil)
}
