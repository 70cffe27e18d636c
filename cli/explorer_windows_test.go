package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/reprise/reprise/internal/testkit/processtest"
)

// Under the name explorer.exe, this test binary only runs the program that it is given.
func init() {
	if filepath.Base(os.Args[0]) != "explorer.exe" {
		return
	}
	program := exec.Command(os.Args[1], os.Args[2:]...)
	program.Env = append(os.Environ(), "REPRISE_GAMES="+os.Getenv("PLAYERS_GAMES")) // processtest has just set another
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	_ = program.Run() // the exit status says how it went
	os.Exit(program.ProcessState.ExitCode())
}

func TestAGameStartsFromExplorer(t *testing.T) {
	c, folder := newPlayer(t)
	self, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(self)
	require.NoError(t, err)
	explorer := c.Binary
	explorer.Env = append(explorer.Env, "PLAYERS_GAMES="+filepath.Dir(folder))
	explorer.Path = filepath.Join(t.TempDir(), "explorer.exe")
	require.NoError(t, os.WriteFile(explorer.Path, program, 0o700))

	assert.Equal(t, folder+"\n", explorer.Succeed(t, c.Path, "dir"), "a shortcut with arguments")

	game := explorer.Start(t, c.Path)
	game.AwaitOutput("the game is running")
	c.send("app.application.quit", "--dir", folder)
	assert.Zero(t, game.Wait().Code)
	assert.FileExists(t, filepath.Join(folder, "saves", "auto.db"))

	explorer.Env = append(explorer.Env, "COUNTER_DEFAULT=")
	assert.Regexp(t, "(?s)Available Commands.*Press return", explorer.Run(t, c.Path).Stderr)
}

func TestAPlayerWithNoConsoleIsShownWhyTheGameEnds(t *testing.T) {
	const wmClose = 0x10
	user32 := windows.NewLazySystemDLL("user32.dll")
	c, folder := newPlayer(t)
	first := c.doubleClick(folder)
	defer first.Quit()
	kept := filepath.Join(folder, "error.txt")
	assert.Contains(t, c.Run(t).Stderr, "is in use")
	assert.NoFileExists(t, kept, "whoever redirects standard error reads it")

	// The first is a program built with -H=windowsgui, and the second has a console that closes with it.
	for _, console := range []uint32{windows.DETACHED_PROCESS, windows.CREATE_NO_WINDOW} {
		env := []string{"REPRISE_GAMES=" + filepath.Dir(folder), "COUNTER_DEFAULT=run", "SystemRoot=" + os.Getenv("SystemRoot"), "", ""}
		var game windows.ProcessInformation
		require.NoError(t, windows.CreateProcess(windows.StringToUTF16Ptr(c.Path), nil, nil, nil, false, console|windows.CREATE_UNICODE_ENVIRONMENT,
			&utf16.Encode([]rune(strings.Join(env, "\x00")))[0], nil, &windows.StartupInfo{Cb: uint32(unsafe.Sizeof(windows.StartupInfo{}))}, &game))
		t.Cleanup(func() { _ = windows.TerminateProcess(game.Process, 1) }) // it has ended, unless the test failed

		shown := false
		require.Eventually(t, func() bool {
			dialog, _, _ := user32.NewProc("FindWindowW").Call(0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("counter"))))
			if dialog != 0 {
				shown = true
				_, _, _ = user32.NewProc("PostMessageW").Call(dialog, wmClose, 0, 0) // or else at the next try
			}
			ended, _ := windows.WaitForSingleObject(game.Process, 0)
			return ended == windows.WAIT_OBJECT_0
		}, processtest.Patience, 10*time.Millisecond)
		assert.True(t, shown, "%#x", console)
		text, err := os.ReadFile(kept)
		require.NoError(t, err)
		assert.Contains(t, string(text), "is in use")
		require.NoError(t, os.Remove(kept))
	}
}
