package durable_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/testkit/windowstest"
)

// twoFiles returns the paths of two files, which say "old" and "new".
func twoFiles(t *testing.T) (older, newer string) {
	dir := t.TempDir()
	older, newer = filepath.Join(dir, "old"), filepath.Join(dir, "new")
	require.NoError(t, durable.WriteFile(older, []byte("old")))
	require.NoError(t, durable.WriteFile(newer, []byte("new")))
	return older, newer
}

func TestAFileInUseIsWaitedForWithPatience(t *testing.T) {
	for name, op := range map[string]func(held, other string) error{
		"read":        func(held, _ string) error { _, err := durable.ReadFile(held); return err },
		"write":       func(held, _ string) error { return durable.WriteFile(held, nil) },
		"remove":      func(held, _ string) error { return durable.Remove(held) },
		"rename":      durable.Rename,
		"rename over": func(held, other string) error { return durable.Rename(other, held) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				held, other := twoFiles(t)
				release := windowstest.Hold(t, held, windowstest.Nothing)
				start := time.Now()
				err := op(held, other)
				require.ErrorIs(t, err, durable.ErrBusy)
				assert.ErrorContains(t, err, held)
				assert.Equal(t, durable.Patience, time.Since(start).Round(time.Second))

				time.AfterFunc(durable.Patience-time.Second, release)
				require.NoError(t, op(held, other))
			})
		})
	}
}

func TestARefusalThatWillLastIsNotWaitedFor(t *testing.T) {
	older, _ := twoFiles(t)
	err := durable.Rename(older, t.TempDir())
	require.ErrorIs(t, err, fs.ErrPermission)
	require.NotErrorIs(t, err, durable.ErrBusy)
}

func TestOurOwnReaderPinsNothing(t *testing.T) {
	older, _ := twoFiles(t)
	reader, err := durable.Open(older)
	require.NoError(t, err)
	defer reader.Close()

	assert.False(t, durable.IsPinned(older))
	require.NoError(t, durable.RenameWithin(0, older, older+"er"))
	require.NoError(t, durable.RemoveWithin(0, older+"er"))
	assert.NoFileExists(t, older+"er")
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "old", string(text))

	require.NoError(t, reader.Close())
	entries, err := os.ReadDir(filepath.Dir(older))
	require.NoError(t, err)
	assert.Len(t, entries, 1, "the other file")
}

func TestAPinnedFileIsWrittenOverOrEmptied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, _ := twoFiles(t)
		text := func() string {
			data, err := durable.ReadFile(path)
			require.NoError(t, err)
			return string(data)
		}
		windowstest.Hold(t, path, windowstest.NoRenames)
		assert.True(t, durable.IsPinned(path))
		require.NoError(t, durable.ReplaceFile(path, []byte("ok")))
		assert.Equal(t, "ok", text())
		assert.NoFileExists(t, path+".new")
		require.NoError(t, durable.Erase(path))
		assert.Empty(t, text())
	})
}

func TestNewFilesAndFoldersAdmitNoStranger(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(root, "plain"), nil, 0o600))
	if len(windowstest.Strangers(t, filepath.Join(root, "plain"))) == 0 {
		t.Skip("any file is private in this folder, so the test would show nothing")
	}
	require.NoError(t, durable.WriteFile(filepath.Join(root, "file"), nil))
	require.NoError(t, durable.MkdirAll(filepath.Join(root, "a", "b")))
	for _, name := range []string{"file", "a", `a\b`} {
		assert.Empty(t, windowstest.Strangers(t, filepath.Join(root, name)), name)
	}
}
