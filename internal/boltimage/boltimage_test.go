package boltimage

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
)

func TestBboltReadsChecksAndChangesAnImage(t *testing.T) {
	rng, want := rand.New(rand.NewPCG(1, 2)), map[string][]Pair{}
	add := func(name string, count, keySize, longest int) {
		want[name] = nil
		for i := range count {
			want[name] = append(want[name], Pair{fmt.Appendf(nil, "%0*d", keySize, i), bytes.Repeat([]byte{byte(i)}, 1+rng.IntN(longest))})
		}
	}
	add("three levels", 20_000, 16, 60)
	add("long values", 9, 16, 5*PageSize)
	add("long keys", 41, PageSize, 10)
	for count := range 150 { // so the buckets' names need branches too
		add(fmt.Sprint("bucket of ", count), count, 16, 200)
	}
	path := filepath.Join(t.TempDir(), "image.db")
	file, err := os.Create(path)
	require.NoError(t, err)
	w := NewWriter(file)
	for name, pairs := range want {
		for w.Add(name, nil); len(pairs) > 0; {
			n := 1 + rng.IntN(min(len(pairs), 100))
			w.Add(name, pairs[:n])
			pairs = pairs[n:]
		}
	}
	require.NoError(t, w.Close())
	require.NoError(t, file.Close())
	db, err := bolt.Open(path, 0, &bolt.Options{NoSync: true})
	require.NoError(t, err)
	defer db.Close()
	holdsAll := func(tx *bolt.Tx) error {
		require.NoError(t, <-tx.Check())
		got := map[string][]Pair{}
		err := tx.ForEach(func(name []byte, b *bolt.Bucket) error {
			got[string(name)] = nil
			return b.ForEach(func(key, value []byte) error {
				got[string(name)] = append(got[string(name)], Pair{key, value})
				return nil
			})
		})
		require.Equal(t, want, got)
		return err
	}
	require.NoError(t, db.View(holdsAll))

	require.NoError(t, db.Update(func(tx *bolt.Tx) error {
		for name, pairs := range want {
			kept := (len(pairs) + 2) / 3
			for _, p := range pairs[kept:] {
				require.NoError(t, tx.Bucket([]byte(name)).Delete(p.Key))
			}
			want[name] = pairs[:kept]
		}
		return nil
	}))
	require.NoError(t, db.View(holdsAll))
}

// gap is a file that refuses one write.
type gap struct{ at int64 }

func (g gap) WriteAt(data []byte, at int64) (int, error) {
	if at <= g.at && g.at < at+int64(len(data)) {
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}

func TestAnyFailedWriteIsReported(t *testing.T) {
	for _, at := range []int64{0, writeSize, 3 * writeSize} {
		w := NewWriter(gap{at})
		for i := range 3 * writeSize / PageSize {
			w.Add("bucket", []Pair{{fmt.Appendf(nil, "%04d", i), make([]byte, PageSize)}})
		}
		require.ErrorIs(t, w.Close(), io.ErrShortWrite)
	}
}
