//go:build unix && !android && !ios

package launch

import (
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/term"
)

// stderrIsRead counts only a terminal: a desktop or Steam gives a game a pipe or a file that no player opens.
func stderrIsRead() bool { return term.IsTerminal(int(os.Stderr.Fd())) }

// showDialog starts the first dialog program that is installed. It does not wait,
// and shares no stream with it, so a script that started the game is not held up.
func showDialog(title, text string) {
	for _, words := range dialogs(title, text) {
		if dialog := exec.Command(words[0], words[1:]...); dialog.Start() == nil {
			go dialog.Wait() //nolint:errcheck // there is nobody left to tell
			return
		}
	}
}

func dialogs(title, text string) [][]string {
	switch {
	case runtime.GOOS == "darwin":
		return [][]string{{"osascript", "-e", "on run argv", "-e", "display alert (item 2 of argv) message (item 1 of argv) as critical", "-e", "end run", "--", text, title}}
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return nil
	}
	return [][]string{
		{"zenity", "--error", "--no-markup", "--title=" + title, "--text=" + text},
		{"kdialog", "--title=" + title, "--error", strings.ReplaceAll(text, `\`, `\\`)},
		{"xmessage", "-center", "-title", title, text},
	}
}
