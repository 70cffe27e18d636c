package boltimage

import (
	"bytes"
	"fmt"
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
	require.NoError(t, os.WriteFile(path, Of(want), 0o600))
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
