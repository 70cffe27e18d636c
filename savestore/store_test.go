package savestore_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

func records(version int, text string) []state.Record {
	return []state.Record{{ID: state.IDFor("volume"), Type: "volume", Version: version, State: []byte(text)}}
}

func TestListReadsNoRecordsAndSkipsWhatItCannotRead(t *testing.T) {
	store := savestore.New(t.TempDir())
	require.NoError(t, store.Write(&state.Slot{Meta: state.Meta{Slot: "auto"}, Records: records(1, "the state")}, 0))
	data, err := os.ReadFile(store.Path("auto"))
	require.NoError(t, err)
	data[bytes.Index(data, []byte("the state"))] ^= 1
	require.NoError(t, os.WriteFile(store.Path("auto"), data, 0o600))
	require.NoError(t, os.WriteFile(store.Path("empty"), nil, 0o600))

	metas, err := store.List()
	require.ErrorIs(t, err, state.ErrDamaged)
	require.ErrorContains(t, err, "empty.db")
	require.Len(t, metas, 1)
	assert.Equal(t, "auto", metas[0].Slot)

	require.NoError(t, store.Delete("auto"))
	_, err = store.Meta("auto")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestProfileIsApartFromSlots(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	store := savestore.New(dir)
	got, err := store.ReadProfile()
	require.NoError(t, err)
	assert.Nil(t, got)
	assert.NoDirExists(t, dir)

	require.NoError(t, store.WriteProfile(records(2, "loud")))
	require.NoError(t, store.Write(&state.Slot{Meta: state.Meta{Slot: "profile", Seq: 7}, Records: records(1, "a slot")}, 0))
	require.ErrorIs(t, store.WriteProfile(records(1, "quiet")), state.ErrNewer)
	got, err = store.ReadProfile()
	require.NoError(t, err)
	assert.Equal(t, records(2, "loud"), got)

	metas, err := store.List()
	require.NoError(t, err)
	require.Len(t, metas, 1)
	assert.EqualValues(t, 7, metas[0].Seq)
}
