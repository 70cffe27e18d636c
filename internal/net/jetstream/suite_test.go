package jetstream_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/jetstream"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/savestore"
)

// node is where a game keeps its log and saves.
type node struct {
	dir   string
	log   logfile.Options
	saves machine.Store
}

// suite is what every way to keep a game must do. Each call of next ends the
// last node, and returns the one that goes on from it.
var suite = map[string]func(t *testing.T, next func() node){
	"a crash loses no acknowledged step": func(t *testing.T, next func() node) {
		h := newHistory(t)
		for range 5 {
			n := next()
			h.requireIn(n.dir)
			w := h.begin(n.dir, n.log)
			h.play(w, 12)
			require.NoError(t, w.Close())
		}
		_, info := readLog(t, logsIn(t, next().dir)[4])
		assert.False(t, info.Sealed)
	},
	"a seal shows that the game quit": func(t *testing.T, next func() node) {
		h, n := newHistory(t), next()
		w := h.begin(n.dir, n.log)
		h.play(w, 3)
		require.NoError(t, w.Seal(h.keyframe()))
		n = next()
		h.requireIn(n.dir)
		_, info := readLog(t, logsIn(t, n.dir)[0])
		assert.True(t, info.Sealed)
	},
	"a step may be larger than a message": func(t *testing.T, next func() node) {
		h, n := newHistory(t), next()
		w := h.begin(n.dir, n.log)
		h.commit(w, h.noise(3<<20))
		h.play(w, 1)
		require.NoError(t, w.Close())
		h.requireIn(next().dir)
	},
	"a log rolls over": func(t *testing.T, next func() node) {
		h, n := newHistory(t), next()
		n.log.MaxSize = 1
		w := h.begin(n.dir, n.log)
		for range 3 {
			h.play(w, 2)
			require.NoError(t, w.Keyframe(h.keyframe()))
			require.NoError(t, w.Sync())
		}
		require.NoError(t, w.Close())
		n = next()
		h.requireIn(n.dir)
		require.Len(t, logsIn(t, n.dir), 4)
		for _, path := range logsIn(t, n.dir)[:3] {
			_, info := readLog(t, path)
			assert.NotEmpty(t, info.Next)
		}
	},
	"no seq is used twice": func(t *testing.T, next func() node) {
		h, n := newHistory(t), next()
		w, early := h.begin(n.dir, n.log), h.keyframe()
		h.play(w, 1)
		require.NoError(t, w.Close())
		n = next()
		_, err := logfile.Create(n.dir+"/sessions", logfile.ThisBuild("test", "1"), early, n.log)
		require.ErrorContains(t, err, "cannot start from seq")
	},
	"slots are written, rotated and deleted": func(t *testing.T, next func() node) {
		large := incompressible(1_200_000)
		for _, mark := range []string{"one", "two", "three", "four"} {
			require.NoError(t, next().saves.Write(slot(t, "auto", mark), 2))
		}
		saves := next().saves
		require.NoError(t, saves.Write(slot(t, "Day 2/../é", large), 0))
		for _, mark := range []string{"a", "b", "c"} {
			require.NoError(t, saves.Write(slot(t, "quick", mark), 0))
		}
		require.NoError(t, saves.Delete("auto-1"))
		require.ErrorIs(t, saves.Delete("auto-1"), fs.ErrNotExist)
		for range 3 {
			assert.Equal(t, map[string]string{"auto": "four", "auto-2": "two", "quick": "c", "Day 2/../é": large}, marks(t, next().saves))
		}
	},
	"the profile is kept": func(t *testing.T, next func() node) {
		want := slot(t, "profile", "loud").Records
		require.NoError(t, next().saves.WriteProfile(want))
		got, err := next().saves.ReadProfile()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	},
}

func TestTheLocalLogPassesTheSuite(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			test(t, func() node { return node{dir: dir, saves: savestore.New(dir)} })
		})
	}
}

func TestTheReplicatedLogPassesTheSuite(t *testing.T) {
	t.Parallel()
	namespace := func(test string) string { return strings.NewReplacer(" ", "-", ",", "").Replace(test) }
	var games []protocol.Subjects
	for name := range suite {
		games = append(games, protocol.Subjects(namespace(name)))
	}
	shared := startCluster(t, 3, jetstream.Config(games...))
	for name, test := range suite {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := &cluster{t: t, options: shared.options}
			c.options.Namespace = namespace(name)
			dirs, turn := []string{t.TempDir(), t.TempDir(), t.TempDir()}, 0
			var host *jetstream.Host
			test(t, func() node {
				if turn++; host != nil {
					host.Close()
				}
				dir := dirs[turn%len(dirs)]
				host = c.lead(dir)
				return node{dir, logfile.Options{Replica: host}, host.Saves()}
			})
			stream, err := c.api().Stream(t.Context(), "reprise-log-"+namespace(name))
			require.NoError(t, err)
			assert.Equal(t, 3, stream.CachedInfo().Config.Replicas)
		})
	}
}
