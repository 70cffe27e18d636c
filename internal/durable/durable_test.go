package durable_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/durable"
)

func TestRenameReplacesAFileInANewFolder(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "a", "b")
	require.NoError(t, durable.MkdirAll(dir))
	require.NoError(t, durable.MkdirAll(dir))

	from, to := filepath.Join(root, "new"), filepath.Join(dir, "old")
	require.NoError(t, os.WriteFile(from, []byte("new"), 0o600))
	require.NoError(t, os.WriteFile(to, []byte("old"), 0o600))
	require.NoError(t, durable.Rename(from, to))

	got, err := os.ReadFile(to)
	require.NoError(t, err)
	require.Equal(t, "new", string(got))
	require.ErrorIs(t, durable.Rename(from, to), fs.ErrNotExist)
	require.ErrorIs(t, durable.SyncDir(from), fs.ErrNotExist)
	require.Error(t, durable.MkdirAll(to), "a file is in the way")
}

func TestStatTellsAFileFromItsSuccessor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, durable.WriteFile(path, nil))
	was, err := durable.Stat(path)
	require.NoError(t, err)
	require.NoError(t, durable.ReplaceFile(path, nil))
	is, err := durable.Stat(path)
	require.NoError(t, err)
	require.False(t, os.SameFile(was, is))
}
