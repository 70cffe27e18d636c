package nodetest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

// computer is a data folder, and what a player there may count on.
type computer struct {
	name, dir string
	game      *gametest.Game // nil while it is off
	version   int

	// Play in a scene that vetoes autosaves counts once the game has left it. A game that
	// a load ends counts only if it is the furthest.
	crashed, latest string
	furthest        []string // any of these will do: they have as much play
}

func (c *computer) vetoed() bool {
	return slices.Contains(gametest.Ask(c.game, lifecycle.GetStatus, bus.None{}).Scenes, "title")
}

func (c *computer) autosaved(path string) {
	c.latest = path
	c.reached(path)
}

func (c *computer) reached(path string) {
	play := utf8.RuneCountInString
	if len(c.furthest) == 0 || play(path) > play(c.furthest[0]) {
		c.furthest = nil
	}
	if len(c.furthest) == 0 || play(path) == play(c.furthest[0]) {
		c.furthest = append(c.furthest, path)
	}
}

type syncModel struct {
	t       *testing.T
	rand    *rand.Rand
	stale   string // a folder in which the cloud keeps old files
	moves   int
	history []string
}

func TestNoOrderOfPlayCrashesAndSyncsLosesAComputersProgress(t *testing.T) {
	for seed := range seeds(25, 1000) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			m := &syncModel{t: t, rand: rand.New(rand.NewPCG(uint64(seed), 15)), stale: t.TempDir()}
			pair := []*computer{{name: "laptop", dir: t.TempDir()}, {name: "desktop", dir: t.TempDir()}}
			for range 70 {
				if m.rand.IntN(4) == 0 {
					slices.Reverse(pair)
				}
				if m.rand.IntN(4) == 0 {
					m.sync(pair[0], pair[1])
					continue
				}
				c := pair[0]
				auto := trails(t, c.dir)["auto"]
				if c.game == nil {
					m.start(c)
				} else {
					m.act(c)
				}
				m.require(isHeld(auto, trails(t, c.dir)), c, "the autosave %q was overwritten", auto)
			}
		})
	}
}

func (m *syncModel) note(c *computer, what string, args ...any) {
	m.history = append(m.history, c.name+": "+fmt.Sprintf(what, args...))
}

func (m *syncModel) require(holds bool, c *computer, what string, args ...any) {
	m.t.Helper()
	if !holds {
		for _, line := range m.history {
			m.t.Log(line)
		}
		m.t.Fatalf("%s: %s; its slots are %v", c.name, fmt.Sprintf(what, args...), trails(m.t, c.dir))
	}
}

func (m *syncModel) anySlot(c *computer) string {
	names := slices.Sorted(maps.Keys(trails(m.t, c.dir)))
	if len(names) == 0 {
		return ""
	}
	return names[m.rand.IntN(len(names))]
}

func (m *syncModel) start(c *computer) {
	options, how := []gametest.Option{gametest.Dir(c.dir)}, "starts"
	switch m.rand.IntN(8) {
	case 0:
		options, how = append(options, gametest.NewGame()), "starts a new game"
	case 1:
		if slot := m.anySlot(c); slot != "" {
			options, how = append(options, gametest.Load(slot)), "starts with "+slot
		}
	case 2, 3:
		c.version++
	}
	c.game = gametest.Start(m.t, trailGame(strconv.Itoa(c.version)), options...)
	m.note(c, "%s in version %d, at %q", how, c.version, pathOf(c.game))

	kept := trails(m.t, c.dir)
	if c.crashed != "" {
		c.autosaved(c.crashed)
	}
	m.require(isHeld(c.crashed, kept), c, "the crashed game %q is lost", c.crashed)
	m.require(isHeld(c.latest, kept), c, "the last autosave %q is lost", c.latest)
	m.require(c.furthest == nil || slices.ContainsFunc(c.furthest, func(path string) bool { return isHeld(path, kept) }), c, "the furthest game %q is lost", c.furthest)
	c.crashed = ""
}

func (m *syncModel) act(c *computer) {
	g, vetoed, path := c.game, c.vetoed(), pathOf(c.game)
	switch action := m.rand.IntN(12); {
	case action < 4:
		for range 1 + m.rand.IntN(4) {
			m.moves++
			gametest.Send(g, walk, string(rune(0x4e00+m.moves)))
		}
		m.note(c, "plays to %q", pathOf(g))
	case action < 6:
		scene := []string{"field", "wood", "title"}[m.rand.IntN(3)]
		m.note(c, "goes to the %s", scene)
		if g.LoadScene(scene); scene != "title" {
			c.autosaved(pathOf(g))
		} else if !vetoed {
			c.autosaved(path)
		}
	case action == 6:
		m.note(c, "saves")
		g.Save("manual")
	case action == 7:
		if slot := m.anySlot(c); slot != "" {
			if g.Load(slot); !vetoed {
				c.reached(path)
			}
			m.note(c, "loads %s, at %q", slot, pathOf(g))
		}
	case action == 8:
		m.note(c, "begins a new game")
		if gametest.Send(g, lifecycle.NewGame, bus.None{}); !vetoed {
			c.autosaved(path)
		}
	case action == 9:
		m.note(c, "crashes")
		if g.Crash(); !vetoed {
			c.crashed = path
		}
		c.game = nil
	default:
		m.note(c, "quits")
		if quit(g); !vetoed {
			c.autosaved(path)
		}
		c.game = nil
	}
}

func (m *syncModel) sync(from, to *computer) {
	files := func(dir string) (names []string) {
		entries, _ := os.ReadDir(filepath.Join(dir, "saves"))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	source, names := from.dir, files(from.dir)
	switch kind := m.rand.IntN(8); {
	case kind < 3:
		names = slices.DeleteFunc(names, func(name string) bool { return name != "auto.db" })
	case kind == 3:
		names = slices.DeleteFunc(names, func(string) bool { return m.rand.IntN(2) == 0 })
	case kind == 4:
		source, names = m.stale, files(m.stale)
	case kind == 5:
		m.note(to, "loses its saves")
		require.NoError(m.t, os.RemoveAll(filepath.Join(to.dir, "saves")))
		names = names[:len(names)*m.rand.IntN(2)]
	}
	for _, name := range names {
		if syncFile(m.t, source, to.dir, name); source != m.stale && m.rand.IntN(3) == 0 {
			syncFile(m.t, source, m.stale, name)
		}
	}
	m.note(to, "is given %v, and has %v", names, trails(m.t, to.dir))
}
