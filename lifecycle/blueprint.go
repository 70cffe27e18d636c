package lifecycle

import (
	"cmp"
	"slices"

	"github.com/reprise/reprise/state"
)

// blueprint is what Setup or a scene's builder registered. It is checked whole
// before anything is torn down to make room for it.
type blueprint struct {
	scene      string
	components []*component
	byID       map[state.SaveID]*component
}

// draw runs a builder. If that fails, the blueprint is empty.
func (m *Machine) draw(scene string, build func(*Context) error) (*blueprint, error) {
	b := &blueprint{scene: scene, byID: map[state.SaveID]*component{}}
	m.building = b
	err := m.run(frame{message: noMessage, hookScene: scene}, func() error { return build(&m.ctx) })
	if m.building = nil; err != nil {
		return &blueprint{scene: scene}, err
	}
	return b, nil
}

func (b *blueprint) add(m *Machine, c *component) {
	if first := b.byID[c.ID]; first != nil {
		abort("%w: they are registrations %d and %d of one builder", duplicate(first, c), slices.Index(b.components, first)+1, len(b.components)+1)
	}
	if old := m.byID[c.ID]; old != nil && !c.claims(old) && !m.isElsewhere(c.ID) {
		abort("%w", duplicate(old, c))
	}
	if len(b.components) == maxComponents {
		abort("one builder can register at most %d components", maxComponents)
	}
	b.byID[c.ID] = c
	b.components = append(b.components, c)
}

// raise brings a blueprint's components to life, and with them the spawned ones
// that its scene was left with. Records that nothing claims are kept, and reported.
func (m *Machine) raise(b *blueprint, base uint64) {
	dormant := m.in(b.scene, func(c *component) bool { return !c.live() && c.Process == "" })
	slices.SortFunc(dormant, func(a, b *component) int {
		if a.Order != b.Order {
			return cmp.Compare(a.Order, b.Order)
		}
		return a.ID.Compare(b.ID)
	})
	m.decodeAhead(dormant)
	m.reserve(len(b.components))
	for i, c := range b.components {
		if old := m.byID[c.ID]; !m.core.World.destroyed(c.ID) && (old == nil || !old.live()) {
			c.Order = base + uint64(i)
			m.add(c)
		}
	}
	var absent []*component
	for _, c := range dormant {
		switch k := m.byName[c.Type]; {
		case c.gone:
		case k != nil && c.Flags&state.Spawned != 0:
			m.respawn(k, c)
		default:
			c.spare, absent = nil, append(absent, c)
		}
	}
	m.reportAbsent(absent)
}

// decodeAhead does the bulk of a restore on every processor. Whatever fails
// here fails again when its turn comes, and is reported then.
func (m *Machine) decodeAhead(dormant []*component) {
	_ = inShares(len(dormant), func(from, to int) error {
		for _, c := range dormant[from:to] {
			if k := m.byName[c.Type]; k != nil {
				if value, err := k.decode(&c.Record); err == nil {
					c.spare = value
				}
			}
		}
		return nil
	})
}

// savedValue returns a new value with the state in a component's record.
func (c *component) savedValue(k *kind) (value any, err error) {
	if value, c.spare = c.spare, nil; value != nil {
		return value, nil
	}
	return k.decode(&c.Record)
}

func (m *Machine) respawn(k *kind, dormant *component) {
	c := &component{Record: dormant.Record, kind: k, decoded: true}
	c.Flags = k.flags | state.Spawned
	var err error
	if c.value, err = dormant.savedValue(k); err != nil {
		c.value = k.newValue()
		m.put(c)
		m.enrol(c)
		m.fail(c, "Restore", err)
		return
	}
	m.add(c)
}

func (m *Machine) reportAbsent(absent []*component) {
	for batch := range slices.Chunk(absent, 1000) {
		report := Absentees{Scene: batch[0].Scene}
		for _, c := range batch {
			report.Records = append(report.Records, Absentee{c.ID, c.Type, m.byName[c.Type] != nil})
		}
		tell(m, Absent, report)
	}
}
