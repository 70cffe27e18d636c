package launch

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const dialogWait = 10 * time.Minute

var getConsoleProcessList = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleProcessList")

// stderrIsRead is false if there is no standard error, or if it is a console
// that was opened for this process alone, and so closes with it.
func stderrIsRead() bool {
	stderr := windows.Handle(os.Stderr.Fd())
	if kind, _ := windows.GetFileType(stderr); kind == windows.FILE_TYPE_UNKNOWN {
		return false
	}
	var mode, pid uint32
	if windows.GetConsoleMode(stderr, &mode) != nil { // whoever redirected it has chosen where errors go
		return true
	}
	sharers, _, _ := getConsoleProcessList.Call(uintptr(unsafe.Pointer(&pid)), 1)
	return sharers > 1
}

func showDialog(title, text string) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_, _ = windows.MessageBox(0, windows.StringToUTF16Ptr(text), windows.StringToUTF16Ptr(title), windows.MB_ICONERROR|windows.MB_SETFOREGROUND)
	}()
	select {
	case <-closed:
	case <-time.After(dialogWait):
	}
}
