package logfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/state"
)

func TestDamageBeforeTheFirstKeyframeCostsNoStep(t *testing.T) {
	rec := record(t, t.TempDir(), 0, Options{NoSync: true}).play(2, 2, 2).seal()
	data, to := rec.bytes(), filepath.Join(t.TempDir(), "repaired.rlog")
	for i := range open(t, rec.path).start.at {
		if i == int64(formatAt) || i == int64(formatAt)+1 { // a higher number there is a newer format
			continue
		}
		bad := bytes.Clone(data)
		bad[i] ^= 1 << (i % 8)
		r, flaw, err := Salvage(writeFile(t, rec.path, bad))
		require.NoError(t, err, "byte %d", i)
		require.ErrorIs(t, flaw, state.ErrDamaged)
		require.Equal(t, rec.steps, stepsOf(t, r, 0))
		_, err = r.Keyframe(0)
		require.NoError(t, err)
		require.NoError(t, r.Close())

		if i%16 == 0 {
			_, err = Repair(rec.path, to)
			require.NoError(t, err)
			repaired := open(t, to)
			require.Equal(t, rec.steps, stepsOf(t, repaired, 0))
			require.True(t, repaired.Info().Sealed)
			require.NoError(t, repaired.Close())
			require.NoError(t, os.Remove(to))
		}
	}
}
