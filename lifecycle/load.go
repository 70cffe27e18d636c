package lifecycle

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

func (m *Machine) loadSave(r *SlotRequest) error {
	return m.requestSlot(&job{Kind: jobLoad, Slot: r.Slot})
}

func (m *Machine) newGame(*bus.None) error { return m.request(&job{Kind: jobLoad}) }

// reading is what the log holds of a slot that was read, so that replay needs no store.
type reading struct {
	Found    bool
	Game     string
	Scene    string
	PlayTime time.Duration

	records []state.Record `reprise:"transient"`
}

func (r *reading) encode() ([]byte, error) { return packRecords(r, r.records) }

// packRecords joins a small value and a long list of records in one blob.
func packRecords(head any, records []state.Record) ([]byte, error) {
	encoded, err := state.Encode(head)
	blob := binary.AppendUvarint(make([]byte, 0, len(encoded)+sizeOf(records)+32), uint64(len(encoded)))
	return state.AppendRecords(append(blob, encoded...), records), err
}

// unpackRecords is the inverse of packRecords. The records point into blob.
func unpackRecords(blob []byte, head any) ([]state.Record, error) {
	size, n := binary.Uvarint(blob)
	if n <= 0 || size > uint64(len(blob)-n) {
		return nil, fmt.Errorf("%w: a list of records has no head", state.ErrDamaged)
	}
	if err := state.Decode(blob[n:n+int(size)], head); err != nil {
		return nil, err
	}
	return state.ParseRecords(blob[n+int(size):])
}

func readSlot(m *Machine, j *job) error {
	if j.Result == nil && (j.Slot != "" || j.Kind == jobBoot) {
		m.startJobTask(j, readTask, "")
	}
	return nil
}

// checkSlot refuses a slot that this build must not load, while the old world still stands.
func checkSlot(m *Machine, j *job) (err error) {
	var read reading
	if result, ok := j.takeResult(); ok {
		if j.Records, err = unpackRecords(result, &read); err != nil {
			return err
		}
	}
	if read.Game != "" && read.Game != m.game.Name {
		return fmt.Errorf("slot %q is a save of the game %q, and this is %q", j.Slot, read.Game, m.game.Name)
	}
	if !read.Found {
		j.Slot = ""
	}
	seed := m.core.World.Seed
	if j.Kind != jobBoot && !read.Found {
		seed = m.core.World.IDs.Uint64()
	}
	j.Meta.PlayTime = read.PlayTime
	if err := m.findWorld(j, seed); err != nil {
		return fmt.Errorf("slot %q: %w", j.Slot, err)
	}
	if first := cmp.Or(read.Scene, m.core.FirstScene); j.Rand == nil && first != "" {
		j.Scenes = []string{first}
	}
	for i := range j.Records {
		if r := &j.Records[i]; r.Process == "" && m.byName[r.Type] != nil {
			if err := m.byName[r.Type].checkVersion(r); err != nil {
				return fmt.Errorf("slot %q: %w", j.Slot, err)
			}
		}
	}
	return nil
}

// findWorld takes this process's world out of the job's records, or makes a new one.
func (m *Machine) findWorld(j *job, seed uint64) error {
	w, id := newWorld(seed), worldID(m.process())
	if at := slices.IndexFunc(j.Records, func(r state.Record) bool { return r.ID == id }); at >= 0 {
		var err error
		if w, err = decodeWorld(&j.Records[at]); err != nil {
			return err
		}
		j.Records = slices.Delete(j.Records, at, at+1)
		saved := *w.Rand
		j.Rand = &saved
	}
	for i := range j.Records {
		if j.Records[i].Process == "" {
			w.Orders = max(w.Orders, j.Records[i].Order>>orderShift)
		}
	}
	for _, scene := range w.Loaded {
		if checkSceneName(scene) == nil && !slices.Contains(j.Scenes, scene) {
			j.Scenes = append(j.Scenes, scene)
		}
	}
	w.Loaded, j.World = nil, &w
	return nil
}

// replaceWorld tears down all that a load resets, puts the slot's records in
// its place, and registers the globals.
func replaceWorld(m *Machine, j *job) error {
	m.core.Rebuilding = true
	m.tearDown(func(c *component) bool { return !c.outlivesLoads() })
	m.clearTable()
	j.World.fill()
	m.core.World, j.World = *j.World, nil
	m.reserve(len(j.Records))
	entries := make([]component, len(j.Records))
	for i, r := range j.Records {
		if m.byID[r.ID] == nil && !r.ID.IsZero() && len(r.State) > 0 {
			entries[i].Record = r
			m.put(&entries[i])
		}
	}
	j.Records = nil
	m.setGameTime(j.Meta.PlayTime)
	m.core.FromAuto = j.Slot == autoSlot
	m.reloadProcesses(j)

	b, err := m.draw("", m.setUp)
	if err != nil {
		m.halt(err)
		return err
	}
	m.core.Horizon = phaseInit
	m.raise(b, 0)
	return nil
}

func (m *Machine) setUp(ctx *Context) error {
	for _, module := range m.game.modules() {
		if module.Setup == nil {
			continue
		}
		if err := protect(func() error { return module.Setup(ctx) }); err != nil {
			return fmt.Errorf("the Setup of %q: %w", module.Name, err)
		}
	}
	return nil
}

// tearDown unloads every scene, and then ends the globals that goes picks, in reverse.
func (m *Machine) tearDown(goes func(*component) bool) {
	m.unload(m.core.World.Loaded)
	m.retireAll(filter(m.running([]string{""}, HookDestroy), goes))
}

// clearTable removes every entry that a load replaces.
func (m *Machine) clearTable() {
	m.core.Horizon = phaseProfile // whatever Destroy hooks have spawned does not start
	for _, c := range slices.Backward(m.all()) {
		if !c.outlivesLoads() {
			if m.retire(c); !c.gone {
				m.remove(c)
			}
		}
	}
	clear(m.core.Asked)
}

// setGameTime jumps to a loaded game's time. The timers that outlive the load keep what remains of them.
func (m *Machine) setGameTime(to time.Duration) {
	for _, c := range append(m.in("", (*component).live), &m.own) {
		if c.holds == nil {
			continue
		}
		for _, t := range c.holds.timers {
			if m.timers.remove(t); !t.Real {
				t.At += to - m.core.GameTime
			}
			m.timers.add(t)
		}
	}
	m.core.GameTime = to
	m.alignTicks()
}

func startGlobals(m *Machine, _ *job) error {
	m.startBatch()
	return nil
}

// enterWorld enters a loaded game's scenes. By now the old world is gone, so a
// scene that cannot be built is entered with its records dormant.
func enterWorld(m *Machine, j *job) error {
	var blueprints []*blueprint
	for _, scene := range j.Scenes {
		b, err := m.drawScene(scene, j.Data[scene])
		if err != nil && !m.core.Ready {
			return err
		}
		if err != nil {
			j.Trouble = bus.ErrFailed.Withf("%v", err)
			m.report(nil, "load", err)
		}
		blueprints = append(blueprints, b)
	}
	m.enterScenes(j, blueprints)
	return nil
}

// resumeWorld lets a loaded game go on from exactly where it was saved, whatever
// its builders and start-up hooks have drawn or however long they took.
func resumeWorld(m *Machine, j *job) error {
	w := &m.core.World
	if j.Rand != nil {
		w.Rand, j.Rand = j.Rand, nil
	}
	for _, l := range w.Letters {
		m.enqueue(l.message())
	}
	w.Letters = nil
	if !m.core.Ready && !m.core.Salvaging {
		tell(m, Started, SlotRequest{j.Slot})
	}
	m.core.Ready = true
	return nil
}

func announceLoad(m *Machine, j *job) error {
	tell(m, SaveLoaded, SlotRequest{j.Slot})
	return nil
}

// Upgrade returns a slot with every record of the game's types decoded and
// migrated, as a load would. A record that fails is kept as it was, with an
// error that names it; so is one of a type that the game does not have.
func Upgrade(game *Game, slot *state.Slot) (*state.Slot, []error) {
	schemas := map[string]*schema{}
	for _, g := range append([]*Game{game}, game.Guests...) {
		s, err := newSchema(g)
		if err != nil {
			return slot, []error{err}
		}
		if g == game {
			schemas[""] = s
		} else {
			schemas[g.Name] = s
		}
	}
	upgraded := &state.Slot{Meta: slot.Meta, Records: slices.Clone(slot.Records)}
	upgraded.Meta.Types = schemas[""].versions()
	var errs []error
	for i := range upgraded.Records {
		r := &upgraded.Records[i]
		if s := schemas[r.Process]; s != nil {
			if err := s.upgrade(r); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", describe(r), err))
			}
		}
		if r.Process == "" && r.Type != state.WorldType {
			upgraded.Meta.Types[r.Type] = max(upgraded.Meta.Types[r.Type], r.Version)
		}
	}
	return upgraded, errs
}

func (s *schema) upgrade(r *state.Record) error {
	if r.Type == state.WorldType {
		_, err := decodeWorld(r)
		return err
	}
	k := s.byName[r.Type]
	if k == nil {
		return fmt.Errorf("this build has no type %q", r.Type)
	}
	value, err := k.decode(r)
	if err != nil {
		return err
	}
	data, err := state.Encode(value)
	if err == nil {
		r.Type, r.Version, r.State = k.name, k.version(), data
	}
	return err
}
