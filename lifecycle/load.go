package lifecycle

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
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
	Types    map[string]int `cbor:",omitempty"`

	records []state.Record `reprise:"transient"`
}

func (r *reading) encode() ([]byte, error) { return packRecords(r, r.records) }

// packRecords joins a small value and a long list of records in one blob.
func packRecords(head any, list []state.Record) ([]byte, error) {
	encoded, err := state.Encode(head)
	blob := binary.AppendUvarint(make([]byte, 0, len(encoded)+sizeOf(list)+32), uint64(len(encoded)))
	return records.Append(append(blob, encoded...), list), err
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
	return records.Parse(blob[n+int(size):])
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
	if err := cmp.Or(m.checkVersions(read.Types, j.Records), checkLoaded(j.Scenes)); err != nil {
		return fmt.Errorf("slot %q: %w", j.Slot, err)
	}
	return nil
}

// checkVersions refuses what a newer build has written, which this one could not write back.
func (m *Machine) checkVersions(types map[string]int, records []state.Record) error {
	for _, k := range m.kinds {
		if err := k.checkVersion(types[k.name]); err != nil {
			return err
		}
	}
	for i := range records {
		if r := &records[i]; r.Version > 1 && r.Process == "" && m.byName[r.Type] != nil {
			if err := m.byName[r.Type].checkVersion(r.Version); err != nil {
				return err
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
		copy(j.Records[1:], j.Records[:at])
		j.Records = j.Records[1:]
		saved := *w.Rand
		j.Rand = &saved
	}
	for i := range j.Records {
		if j.Records[i].Process == "" {
			w.Orders = max(w.Orders, j.Records[i].Order>>orderShift)
		}
	}
	for _, scene := range w.Loaded {
		if checkSceneName(scene) == nil && len(j.Scenes) <= maxLoadedScenes && !slices.Contains(j.Scenes, scene) {
			j.Scenes = append(j.Scenes, scene)
		}
	}
	w.Loaded, j.World = nil, &w
	return nil
}

// replaceWorld tears down all that a load resets, puts the slot's records in
// its place, and registers the globals.
func replaceWorld(m *Machine, j *job) error {
	if j.World == nil {
		return fmt.Errorf("%w: a keyframe held a load without its world", state.ErrDamaged)
	}
	m.core.Rebuilding = true
	m.tearDown(func(c *component) bool { return !c.outlivesLoads() })
	m.replaceRecords(j.Records)
	j.World.fill()
	m.core.World, j.World, j.Records = *j.World, nil, nil
	m.setGameTime(j.Meta.PlayTime)
	m.core.FromAuto = j.Slot == autoSlot
	m.reloadProcesses(j)

	b, err := m.draw("", m.setUp)
	if err := m.goOnDespite(j, err); err != nil {
		return err
	}
	m.setHorizon(phaseInit)
	m.raise(b, 0)
	m.wakeSurvivors()
	return nil
}

// goOnDespite deals with a builder that has failed in a load. Boot ends with the
// error. Any other load has torn the old world down by now, so it goes on with
// that builder's records dormant, and the player can load another slot.
func (m *Machine) goOnDespite(j *job, err error) error {
	if err == nil || !m.core.Ready {
		return err
	}
	j.Trouble = bus.ErrFailed.Withf("%v", err)
	m.report(nil, "load", err)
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
	m.setHorizon(phaseProfile) // whatever Destroy hooks spawn does not start
	m.unload(m.core.World.Loaded)
	m.retireAll(filter(m.running([]string{""}, HookDestroy), goes))
}

// replaceRecords puts a slot's records in the place of every entry that a load replaces.
func (m *Machine) replaceRecords(records []state.Record) {
	outgoing := filter(m.all(), func(c *component) bool { return !c.outlivesLoads() })
	for _, c := range outgoing {
		m.retire(c)
		c.State = nil
	}
	m.reindex() // so that nothing lists the entries that are used again
	m.reserve(len(records) - len(outgoing))
	existing := cursor{table: &m.table}
	for _, r := range records {
		// The profile comes last, and so wins over a slot that is older than a type's move there.
		if old := existing.find(r.ID); (old == nil || !old.outlivesLoads()) && !r.ID.IsZero() && len(r.State) > 0 {
			m.renew(old, r)
		}
	}
	for _, c := range outgoing {
		if !c.gone && c.State == nil {
			m.remove(c)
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

// enterWorld enters a loaded game's scenes.
func enterWorld(m *Machine, j *job) error {
	var blueprints []*blueprint
	for _, scene := range j.Scenes {
		b, err := m.drawScene(scene, j.Data[scene])
		if err := m.goOnDespite(j, err); err != nil {
			return err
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
	if !m.core.Ready && !m.core.Salvaging {
		tell(m, Started, SlotRequest{j.Slot})
	}
	m.core.Ready = true
	return nil
}

// sendLetters sends again what was on its way to another process at the save.
func sendLetters(m *Machine, _ *job) error {
	w := &m.core.World
	for _, l := range w.Letters {
		m.enqueue(new(l.message()))
	}
	w.Letters = nil
	return nil
}

func announceLoad(m *Machine, j *job) error {
	tell(m, SaveLoaded, SlotRequest{j.Slot})
	return nil
}
