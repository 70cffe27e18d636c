package windowstest

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	wmClose           = 0x10
	wmQueryEndSession = 0x11
	wmEndSession      = 0x16
	endSessionLogoff  = 0x80000000
)

var (
	user32       = windows.NewLazySystemDLL("user32.dll")
	findWindowEx = user32.NewProc("FindWindowExW")
	postMessage  = user32.NewProc("PostMessageW")
	sendMessage  = user32.NewProc("SendMessageW")
)

// windowOf returns the window at which package signals listens. Its error is an
// [errors.ErrUnsupported] for a process that has none.
func windowOf(pid int) (uintptr, error) {
	class := windows.StringToUTF16Ptr("RepriseSignals")
	for window := uintptr(0); ; {
		if window, _, _ = findWindowEx.Call(0, window, uintptr(unsafe.Pointer(class)), 0); window == 0 {
			return 0, fmt.Errorf("process %d has no window: %w", pid, errors.ErrUnsupported)
		}
		var owner uint32
		if _, err := windows.GetWindowThreadProcessId(windows.HWND(window), &owner); err == nil && int(owner) == pid {
			return window, nil
		}
	}
}

// Close asks a process to end, as taskkill does without /f.
func Close(pid int) error {
	window, err := windowOf(pid)
	if err != nil {
		return err
	}
	if posted, _, err := postMessage.Call(window, wmClose, 0, 0); posted == 0 {
		return err
	}
	return nil
}

// LogOff tells one process that the user logs off, or with calledOff set, that they
// nearly did. When it returns, Windows would kill the process.
func LogOff(pid int, calledOff bool) error {
	window, err := windowOf(pid)
	if err != nil {
		return err
	}
	if agreed, _, _ := sendMessage.Call(window, wmQueryEndSession, 0, endSessionLogoff); agreed == 0 {
		return errors.New("the process refused to let the user log off")
	}
	ending := uintptr(1)
	if calledOff {
		ending = 0
	}
	_, _, _ = sendMessage.Call(window, wmEndSession, ending, endSessionLogoff) // it has no result
	return nil
}
