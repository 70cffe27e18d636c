package logfile

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/state"
)

// memoryReplica keeps commits, until it is told to refuse them.
type memoryReplica struct {
	commits []Commit
	refusal error
}

func (m *memoryReplica) Append(c Commit) error {
	if m.refusal == nil {
		c.Data = bytes.Clone(c.Data)
		m.commits = append(m.commits, c)
	}
	return m.refusal
}

func mirrorAll(t *testing.T, m *Mirror, commits []Commit) {
	t.Helper()
	for _, c := range commits {
		require.NoError(t, m.Write(c))
	}
}

func requireSameLogs(t *testing.T, want []string, dir string) {
	t.Helper()
	require.Len(t, namesIn(t, dir), len(want))
	for _, path := range want {
		require.Equal(t, readFile(t, path), readFile(t, logPath(dir, sessionOf(path))))
	}
}

// replicated records several sessions, and returns their commits and files.
func replicated(t *testing.T) ([]Commit, []string) {
	var replica memoryReplica
	rec := record(t, t.TempDir(), 0, Options{Replica: &replica, MaxSize: 3000, Committed: func(b block.Block) {
		assert.GreaterOrEqual(t, replica.commits[len(replica.commits)-1].Seq, b.Last, "the replica has it first")
	}}).points(8).play(6, 3, 4).points(8).seal()
	paths, err := Sessions(rec.dir)
	require.NoError(t, err)
	require.Greater(t, len(paths), 1)
	return replica.commits, paths
}

func TestAMirrorMakesTheSameFilesHoweverOftenItRestarts(t *testing.T) {
	commits, paths := replicated(t)
	r, dir := seeded(1), t.TempDir()
	m := NewMirror(dir)
	for i, c := range commits {
		require.NoError(t, m.Write(c))
		require.Equal(t, c.Seq, open(t, logPath(dir, c.Session)).Info().LastSeq)
		if r.IntN(4) == 0 {
			require.NoError(t, m.Close())
			m = NewMirror(dir)
			mirrorAll(t, m, commits[r.IntN(i+1):i+1])
		}
	}
	require.NoError(t, m.Close())
	requireSameLogs(t, paths, dir)
}

func TestAMirrorCanStartAtARollover(t *testing.T) {
	commits, paths := replicated(t)
	start := slices.IndexFunc(commits, func(c Commit) bool { return c.Session == sessionOf(paths[1]) })
	dir := t.TempDir()
	mirrorAll(t, NewMirror(dir), commits[start:])
	requireSameLogs(t, paths[1:], dir)
}

func TestAMirrorMendsItsOwnDamagedFile(t *testing.T) {
	commits, paths := replicated(t)
	dir := t.TempDir()
	data := readFile(t, paths[0])
	clear(data[1024:1536])
	writeFile(t, logPath(dir, sessionOf(paths[0])), data)
	mirrorAll(t, NewMirror(dir), commits)
	requireSameLogs(t, paths, dir)
}

func TestAMirrorRefusesWhatDoesNotFit(t *testing.T) {
	commits, paths := replicated(t)
	dir := t.TempDir()
	m := NewMirror(dir)
	require.ErrorIs(t, m.Write(commits[1]), ErrGap)
	mirrorAll(t, m, commits[:2])
	require.ErrorIs(t, m.Write(commits[3]), ErrGap)
	for _, c := range commits[:3] {
		c.Data = bytes.Clone(c.Data)
		c.Data[len(c.Data)/2]++
		require.ErrorIs(t, m.Write(c), state.ErrDamaged)
	}
	require.ErrorIs(t, m.Write(Commit{Session: "../elsewhere", Data: commits[0].Data}), state.ErrDamaged)
	require.ErrorIs(t, m.Write(Commit{Session: commits[0].Session}), state.ErrDamaged)
	mirrorAll(t, m, commits[2:])
	requireSameLogs(t, paths, dir)
}

func TestARefusedCommitIsNeitherAcknowledgedNorInTheFile(t *testing.T) {
	var replica memoryReplica
	var acked uint64
	rec := record(t, t.TempDir(), 0, Options{Replica: &replica, Committed: func(b block.Block) { acked = b.Last }}).play(1, 2, 2)
	replica.refusal = errors.New("another host has taken over")
	require.NoError(t, rec.Append(blobStep(rec.seq+1, nil)))
	require.ErrorIs(t, rec.Close(), replica.refusal)
	require.Equal(t, rec.seq, acked)
	require.Equal(t, rec.steps, stepsOf(t, open(t, rec.path), 0))
}
