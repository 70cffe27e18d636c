package report_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/report"
	"github.com/reprise/reprise/internal/shelf"
	"github.com/reprise/reprise/internal/slotfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// christened plays a session in which the hero gets a secret name, and saves in some slots.
func christened(t *testing.T, dir string, slots ...string) {
	game := namingGame("1", func(h *heroV2, _ *lifecycle.Context, f naming) error { h.Name = f.Name; return nil })
	playIn(t, game, dir, func(g *gametest.Game) {
		gametest.Send(g, christen, naming{"Ann Lee"})
		for _, slot := range slots {
			g.Save(slot)
		}
		g.Quit()
	})
}

func logsIn(t *testing.T, dir string) []string {
	logs, err := logfile.Sessions(filepath.Join(dir, "sessions"))
	require.NoError(t, err)
	return logs
}

func failureOf(t *testing.T, dir, session string) error {
	from, _, err := shelf.Find(dir)
	require.NoError(t, err)
	_, err = report.Write(io.Discard, from, session, report.Options{})
	return err
}

func TestEachSlotKeepsItsOwnName(t *testing.T) {
	dir := t.TempDir()
	in := func(file string) string { return filepath.Join(dir, "saves", file) }
	christened(t, dir, "one", "Ann Lee", "secret1")
	require.NoError(t, os.WriteFile(in("one - Copy.db"), read(t, in("one.db")), 0o600))
	require.NoError(t, os.WriteFile(in("+ann%20+lee - Copy.db"), read(t, in("+ann%20+lee.db")), 0o600))
	christened(t, dir, "one")

	path, contents := write(t, dir, report.Options{})
	sources := map[string]string{
		"auto.db": "auto.db", "one.db": "one.db", "one - Copy.db": "one - Copy.db", "secret1.db": "secret1.db",
		"secret1 (2).db": "+ann%20+lee.db", "secret1 - Copy.db": "+ann%20+lee - Copy.db",
	}
	assert.NotContains(t, contents.Slots, "+ann%20+lee - Copy.db")
	for file, source := range sources {
		was, err := slotfile.At(in(source)).Meta()
		require.NoError(t, err)
		is, err := slotfile.At(saved(t, unzip(t, path)["saves/"+file])).Meta()
		require.NoError(t, err, file)
		assert.Equal(t, was.Seq, is.Seq, file)
	}
}

func TestALogWhoseMarksMayBeLostDoesNotGoInUnseen(t *testing.T) {
	for after, skip := range map[string]int{`"game"`: 0, `]}"`: 80} { // the header, and the first keyframe
		dir := t.TempDir()
		christened(t, dir)
		require.NoError(t, os.RemoveAll(filepath.Join(dir, "saves")))
		path := logsIn(t, dir)[0]
		data := read(t, path)
		data[bytes.Index(data, []byte(after))+skip] ^= 0xff
		require.NoError(t, os.WriteFile(path, data, 0o600))
		assert.ErrorIs(t, failureOf(t, dir, ""), state.ErrDamaged, after)
	}
}

func TestAReportFailsIfItCannotReadTheMarksOfAnotherLog(t *testing.T) {
	dir := t.TempDir()
	christened(t, dir)
	first := open(t, dir).Name
	w, err := logfile.Create(filepath.Join(dir, "sessions"), eventlog.Header{Secrets: "{"}, &records.Keyframe{Seq: 1000}, logfile.Options{NoSync: true})
	require.NoError(t, err)
	require.NoError(t, w.Close())
	assert.ErrorContains(t, failureOf(t, dir, first), "malformed")

	path := logsIn(t, dir)[1]
	data := read(t, path)
	data[8] = logfile.Format + 1
	require.NoError(t, os.WriteFile(path, data, 0o600))
	assert.ErrorIs(t, failureOf(t, dir, first), state.ErrNewer)
}

func TestALogsLastKeyframeTellsOfAGuestWithSecretsThatHasLeft(t *testing.T) {
	for _, joins := range []bool{false, true} {
		dir := t.TempDir()
		node := start(t, vaultGame(nil), dir)
		if joins {
			guest, err := reprise.Join(tellerGame(), reprise.GuestOptions{Dir: dir, Logger: quiet})
			require.NoError(t, err)
			require.NoError(t, deposit.Call(t.Context(), node, form{Text: "correct horse"}))
			_, err = recall.Call(t.Context(), node, form{})
			require.NoError(t, err)
			require.NoError(t, guest.Close())
		}
		require.NoError(t, node.Close())
		log := open(t, dir).Reader
		last, err := log.Keyframe(log.Info().LastSeq)
		require.NoError(t, err)
		assert.Equal(t, joins, machine.MayHaveHadGuestMarks(last))
		require.NoError(t, os.RemoveAll(filepath.Join(dir, "saves")))
		path, _ := write(t, dir, report.Options{})
		assert.Empty(t, unpackReport(t, path).placesOf(reversed("Bearer "+reversed("correct horse"))))
	}
}
