package replay_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func writeFile(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func bundle(t *testing.T, path string, o replay.ReportOptions) ([]byte, *replay.ReportContents) {
	var report bytes.Buffer
	contents, err := cave.Open(t, path).WriteReport(&report, o)
	require.NoError(t, err)
	return report.Bytes(), contents
}

func TestAReportHoldsParentsAndSlotsAndNothingElse(t *testing.T) {
	dir, first := record(t, sound, cave.By(cave.Hit, 10))
	node := cave.Start(t, sound, dir) // it is still running
	seq := cave.Play(t, node, cave.By(cave.Hit, 5))[0]
	require.Eventually(t, func() bool { return cave.Open(t, dir).Info().LastSeq > seq }, time.Minute, 10*time.Millisecond)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "node.json"), []byte("nats://owner:hunter2@"), 0o600))

	data, contents := bundle(t, dir, replay.ReportOptions{})
	assert.Len(t, contents.Sessions, 2)
	assert.Contains(t, contents.Slots, "auto.db")
	assert.NotContains(t, string(data), "hunter2")

	path := writeFile(t, "from-a-player", data)
	assert.True(t, verify(t, sound, path, replay.VerifyOptions{}).OK)
	assert.Len(t, blame(t, path, replay.BlameOptions{ID: cave.TrollID}), 3)
	log := cave.Open(t, path)
	assert.False(t, log.Info().Cut)
	parent, err := lookup.Holding(log, first[0])
	require.NoError(t, err)
	defer parent.Close()
	assert.Equal(t, contents.Sessions[0], lookup.Kept(parent).Name)

	saves, release, err := lookup.Kept(log).Saves()
	require.NoError(t, err)
	defer release()
	slot, err := savestore.New(saves).Read("auto")
	require.NoError(t, err)
	assert.Equal(t, "cave", slot.Meta.Game)

	_, contents = bundle(t, path, replay.ReportOptions{Sessions: 1, NoSlots: true})
	assert.Equal(t, &replay.ReportContents{Sessions: []string{lookup.Kept(log).Name}, Slots: []string{}}, contents)
}

func TestALoneRenamedLogOpensWithoutItsParent(t *testing.T) {
	dir, _ := record(t, sound, cave.By(cave.Hit, 10))
	cave.Record(t, sound, dir, cave.By(cave.Hit, 5))
	data, err := os.ReadFile(cave.Open(t, dir).Path())
	require.NoError(t, err)
	path := writeFile(t, "bug (1).bin", data)

	assert.True(t, verify(t, sound, path, replay.VerifyOptions{}).OK)
	changes := blame(t, path, replay.BlameOptions{ID: cave.TrollID, Field: ".Health"})
	assert.Equal(t, "985", string(changes[len(changes)-1].To))
	_, err = lookup.Holding(cave.Open(t, path), 1)
	assert.ErrorIs(t, err, replay.ErrOutside)
}

func TestAReportsNamesCannotLeaveItsFolder(t *testing.T) {
	dir, _ := record(t, sound)
	log, err := os.ReadFile(cave.Open(t, dir).Path())
	require.NoError(t, err)
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range []string{"sessions/a.rlog", "saves/../../escaped.db", `saves/..\escaped.db`, "/saves/x.db"} {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		require.NoError(t, err)
		_, err = entry.Write(log)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())

	_, contents := bundle(t, writeFile(t, "report.zip", data.Bytes()), replay.ReportOptions{})
	assert.Empty(t, contents.Slots)
}

func TestACutReportOrAnotherZipIsDamaged(t *testing.T) {
	dir, _ := record(t, sound)
	data, _ := bundle(t, dir, replay.ReportOptions{})
	var other bytes.Buffer
	archive := zip.NewWriter(&other)
	require.NoError(t, archive.AddFS(os.DirFS(filepath.Join(dir, "saves"))))
	require.NoError(t, archive.Close())
	for _, bad := range [][]byte{data[:len(data)/2], data[:4], other.Bytes()} {
		_, err := replay.Open(writeFile(t, "report.zip", bad))
		assert.ErrorIs(t, err, state.ErrDamaged)
	}
}
