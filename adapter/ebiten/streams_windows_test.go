package ebiten

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWarningsNeverLandInAFileOnceTheConsoleIsFreed(t *testing.T) {
	if dir := os.Getenv("FREED_CONSOLE"); dir != "" {
		warnWithFreedStreams(dir)
	}
	dir := t.TempDir()
	game := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	game.Env = append(os.Environ(), "FREED_CONSOLE="+dir)
	require.NoError(t, game.Run())
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, "saved", string(text))
	}
}

// warnWithFreedStreams closes the handle under standard error as FreeConsole does, opens files, warns, and exits.
func warnWithFreedStreams(dir string) {
	stderr := os.Stderr // as a logger holds it
	_ = syscall.CloseHandle(syscall.Handle(stderr.Fd()))
	dropFreedStreams()
	var files []*os.File
	for i := range 20 {
		file, _ := os.Create(filepath.Join(dir, fmt.Sprint(i)))
		files = append(files, file)
	}
	runtime.GC()
	fmt.Fprint(stderr, "warning")
	for _, file := range files {
		fmt.Fprint(file, "saved")
	}
	os.Exit(0)
}
