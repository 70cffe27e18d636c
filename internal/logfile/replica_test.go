package logfile

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommitsCompleteAReplicaFromWhereverItEnds(t *testing.T) {
	commits, paths := replicated(t)
	for _, kept := range append(seeded(1).Perm(len(commits))[:4], 0, len(commits)) {
		dir, ends := t.TempDir(), map[string]int64{}
		m := NewMirror(dir)
		mirrorAll(t, m, commits[:kept])
		for _, c := range commits[:kept] {
			ends[c.Session] = c.Offset + int64(len(c.Data))
		}
		for _, path := range paths {
			for c, err := range Commits(path, ends[sessionOf(path)]) {
				require.NoError(t, err)
				require.Equal(t, ends[c.Session], c.Offset)
				ends[c.Session] += int64(len(c.Data))
				require.NoError(t, m.Write(c))
				require.Equal(t, c.Seq, open(t, logPath(dir, c.Session)).Info().LastSeq)
				if c.Offset == 0 {
					require.Contains(t, commits, c, "the first is as its writer made it")
				}
			}
		}
		require.NoError(t, m.Close())
		requireSameLogs(t, paths, dir)
	}
}
