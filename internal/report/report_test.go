package report_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/state"
)

// write makes a report of a data folder or another report, and returns its path.
func write(t *testing.T, path string, o report.Options) (string, *report.Contents) {
	t.Helper()
	from, session, err := shelf.Find(path)
	require.NoError(t, err)
	var data bytes.Buffer
	contents, err := report.Write(&data, from, session, o)
	require.NoError(t, err)
	return saved(t, data.Bytes()), contents
}

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "report.zip")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func open(t *testing.T, path string) *shelf.Session {
	t.Helper()
	s, err := shelf.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { s.File.Close() })
	return s
}

// unzip returns a report's entries, as any zip program gets them.
func unzip(t *testing.T, path string) map[string][]byte {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	entries := map[string][]byte{}
	for _, entry := range archive.File {
		entries[entry.Name], err = fs.ReadFile(archive, entry.Name)
		require.NoError(t, err)
	}
	return entries
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// noisy returns a data folder whose log takes more pieces than a reader keeps, and the blob of each step.
func noisy(t *testing.T) (dir string, blobs [][]byte) {
	dir = t.TempDir()
	w, err := logfile.Create(filepath.Join(dir, "sessions"), eventlog.Header{}, &records.Keyframe{}, logfile.Options{NoSync: true})
	require.NoError(t, err)
	noise := rand.NewChaCha8([32]byte{})
	for seq := uint64(1); seq <= 50; seq++ {
		blob := make([]byte, 100_000)
		_, _ = noise.Read(blob)
		blobs = append(blobs, blob)
		require.NoError(t, w.Append(&bus.Step{Messages: []bus.Message{{Seq: seq, Kind: bus.KindEvent, Topic: "a.b", Blob: blob}}}))
		require.NoError(t, w.Keyframe(&records.Keyframe{Seq: seq}))
	}
	require.NoError(t, w.Close())
	return dir, blobs
}

func TestALogInAReportIsReadFromAnywhereAndUnzipsToTheSameBytes(t *testing.T) {
	dir, blobs := noisy(t)
	path, contents := write(t, dir, report.Options{})
	log := "sessions/" + contents.Sessions[0] + ".rlog"
	assert.True(t, bytes.Equal(read(t, filepath.Join(dir, log)), unzip(t, path)[log]))

	reader := open(t, path).Reader
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(blobs)) {
		for step, err := range reader.Steps(uint64(i + 1)) {
			require.NoError(t, err)
			require.True(t, bytes.Equal(blobs[i], step.Input().Blob), "seq %d", i+1)
			break
		}
	}
}

func TestDamageAnywhereInAReportIsNeverReadAsData(t *testing.T) {
	dir, blobs := noisy(t)
	path, _ := write(t, dir, report.Options{})
	whole := read(t, path)
	for at := 200; at < len(whole)-1000; at += len(whole) / 12 {
		data := slices.Clone(whole)
		clear(data[at : at+40])
		s, err := shelf.Open(saved(t, data))
		if err == nil {
			assert.EqualValues(t, len(blobs), s.Reader.Info().LastSeq)
			err = s.Reader.Check()
			s.File.Close()
		}
		assert.ErrorIs(t, err, state.ErrDamaged, "at byte %d", at)
	}
}

func withEmptySlot(t *testing.T, size int64) string {
	dir, _ := noisy(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "saves"), 0o700))
	slot := filepath.Join(dir, "saves", "auto.db")
	require.NoError(t, os.WriteFile(slot, nil, 0o600))
	require.NoError(t, os.Truncate(slot, size))
	return dir
}

func TestAReportIsCompressed(t *testing.T) {
	path, _ := write(t, withEmptySlot(t, 10<<20), report.Options{})
	assert.Less(t, len(read(t, path)), 6<<20)
	assert.Len(t, unzip(t, path)["saves/auto.db"], 10<<20)
}

// forged returns a report with that manifest, and a slot that claims a size.
func forged(t *testing.T, manifest string, slotSize uint64, slot []byte) string {
	dir, _ := noisy(t)
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	s := open(t, dir)
	for name, content := range map[string][]byte{"sessions/a.rlog": read(t, s.Shelf.Path(s.Name))[:1000], "report.json": []byte(manifest)} {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = entry.Write(content)
		require.NoError(t, err)
	}
	entry, err := archive.CreateRaw(&zip.FileHeader{Name: "saves/a.db", Method: zip.Deflate, CompressedSize64: uint64(len(slot)), UncompressedSize64: slotSize})
	require.NoError(t, err)
	_, err = entry.Write(slot)
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	return saved(t, data.Bytes())
}

func TestSlotsThatUnpackPastTheLimitAreRefused(t *testing.T) {
	const pieces = 4096 // of 256 KiB
	manifest := `{"format":2,"pieces":{"saves/a.db":[1` + strings.Repeat(",1", pieces-1) + `]}}`
	_, _, err := open(t, forged(t, manifest, 1<<30, make([]byte, pieces))).Saves()
	assert.ErrorContains(t, err, "its slots unpack to more than the limit of 256 MiB")
}

func TestANewerReportIsNotDamaged(t *testing.T) {
	_, err := shelf.Open(forged(t, `{"format":3,"pieces":"other"}`, 0, nil))
	assert.ErrorIs(t, err, state.ErrNewer)
	assert.NotErrorIs(t, err, state.ErrDamaged)
}

func TestItLinksLittleInABrowser(t *testing.T) {
	processtest.NeedGo(t)
	list := exec.Command("go", "list", "-deps", ".")
	list.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	deps, err := list.Output()
	require.NoError(t, err)
	assert.Contains(t, string(deps), "archive/zip")
	assert.NotRegexp(t, "bbolt|nats-io|cobra|internal/tools|net/http", string(deps))
}
