package signals

import (
	"log/slog"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Windows tells only services of a logoff or a shutdown through the console. A
// program on the desktop hears of them as messages to its windows, and is killed
// when it has answered. So each listener has a window, which is never shown.

// logoffWait is how long the answer waits for the game to quit.
const logoffWait = 30 * time.Second

const (
	wmClose           = 0x10
	wmQueryEndSession = 0x11
	wmEndSession      = 0x16
	wmQuit            = 0x12
)

var (
	user32            = windows.NewLazySystemDLL("user32.dll")
	registerClass     = user32.NewProc("RegisterClassW")
	createWindow      = user32.NewProc("CreateWindowExW")
	destroyWindow     = user32.NewProc("DestroyWindow")
	defaultProcedure  = user32.NewProc("DefWindowProcW")
	getMessage        = user32.NewProc("GetMessageW")
	dispatchMessage   = user32.NewProc("DispatchMessageW")
	postThreadMessage = user32.NewProc("PostThreadMessageW")
	explainDelay      = user32.NewProc("ShutdownBlockReasonCreate")

	listeners sync.Map // from a window to its *Listener
)

// watchDesktop returns once the window is there. Stop may be called once l.stopped is closed.
func (l *Listener) watchDesktop() (stop func()) {
	// A service has no desktop, and would lose its console's events by loading user32.dll.
	var session uint32
	if err := windows.ProcessIdToSessionId(windows.GetCurrentProcessId(), &session); err == nil && session == 0 || user32.Load() != nil {
		return func() {}
	}
	threads, ended := make(chan uint32), make(chan struct{})
	go func() {
		runtime.LockOSThread() // a window belongs to a thread, which ends with this goroutine
		defer close(ended)
		window, err := newWindow()
		if err != nil {
			slog.Warn("the game will not hear of a logoff or shutdown, and will recover from its log after one", "error", err)
			close(threads)
			return
		}
		listeners.Store(window, l)
		defer listeners.Delete(window)
		threads <- windows.GetCurrentThreadId()
		serve(window)
	}()
	thread, running := <-threads
	return func() {
		if running {
			call(postThreadMessage, uintptr(thread), wmQuit, 0, 0)
		}
		<-ended
	}
}

// windowClass returns the name of the class, which it registers once.
var windowClass = sync.OnceValues(func() (*uint16, error) {
	class := struct { // WNDCLASSW
		style                        uint32
		procedure                    uintptr
		classExtra, windowExtra      int32
		instance, icon, cursor, fill uintptr
		menu, name                   *uint16
	}{procedure: windows.NewCallback(answer), name: windows.StringToUTF16Ptr("RepriseSignals")}
	if atom, _, err := registerClass.Call(uintptr(unsafe.Pointer(&class))); atom == 0 {
		return nil, err
	}
	return class.name, nil
})

// newWindow makes one with no parent: a window that is only for messages would not get these.
func newWindow() (uintptr, error) {
	class, err := windowClass()
	if err != nil {
		return 0, err
	}
	window, _, err := createWindow.Call(0, uintptr(unsafe.Pointer(class)), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	if window == 0 {
		return 0, err
	}
	return window, nil
}

// serve hands a window its messages until its thread is told to quit.
func serve(window uintptr) {
	defer call(destroyWindow, window)
	message := new([8]uint64) // room for a MSG
	for int32(call(getMessage, uintptr(unsafe.Pointer(message)), 0, 0, 0)) > 0 {
		call(dispatchMessage, uintptr(unsafe.Pointer(message)))
	}
}

// answer is the procedure of every listener's window.
func answer(window, message, wParam, lParam uintptr) uintptr {
	listener, _ := listeners.Load(window)
	switch l, known := listener.(*Listener); {
	case !known: // it is still being made
	case message == wmClose:
		l.ask()
		return 0
	case message == wmQueryEndSession: // another program may yet call it off
		return 1
	case message == wmEndSession && wParam != 0:
		// With a reason to show the user, Windows waits longer than its usual five seconds.
		call(explainDelay, window, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Saving the game"))))
		l.ask()
		select {
		case <-l.stopped:
		case <-time.After(logoffWait):
		}
		return 0
	}
	return call(defaultProcedure, window, message, wParam, lParam)
}

// call is for functions whose errors leave nothing to be done.
//
//go:uintptrescapes
func call(function *windows.LazyProc, args ...uintptr) uintptr {
	result, _, _ := function.Call(args...)
	return result
}
