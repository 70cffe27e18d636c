package folder_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/folder"
)

func TestTheFormerURLOutlastsStartsThatAnnounceNothing(t *testing.T) {
	dir := t.TempDir()
	claim := func() *folder.Folder {
		f, err := folder.Claim(dir)
		require.NoError(t, err)
		return f
	}
	for _, url := range []string{"nats://first", "nats://second"} {
		crashed := claim()
		require.NoError(t, crashed.Announce(url))
		crashed.Release()
		for range 3 {
			f := claim()
			assert.Equal(t, url, f.FormerURL)
			_, err := folder.URL(dir, false)
			assert.ErrorIs(t, err, fs.ErrNotExist, "nothing listens there yet")
			f.Release()
		}
	}

	quit := claim()
	quit.Withdraw()
	quit.Release()
	f := claim()
	defer f.Release()
	assert.Empty(t, f.FormerURL)
}
