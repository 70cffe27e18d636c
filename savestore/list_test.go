package savestore_test

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func TestAMenuThatKeepsListingFailsNoSave(t *testing.T) {
	store := savestore.New(t.TempDir())
	ctx, stop := context.WithCancel(t.Context())
	var menu sync.WaitGroup
	defer menu.Wait()
	defer stop()
	menu.Go(func() {
		for ctx.Err() == nil {
			_, err := store.List()
			assert.NoError(t, err)
		}
	})
	for n := range 30 {
		slot := &state.Slot{Meta: state.Meta{Slot: "auto"}, Records: records(1, fmt.Sprint(n))}
		require.NoError(t, store.Write(slot, n%2*3))
		if n%10 == 9 {
			require.NoError(t, store.Delete("auto"))
			_, err := store.Meta("auto")
			require.ErrorIs(t, err, fs.ErrNotExist)
		}
	}
}
