package ebiten

import (
	"os"
	"syscall"
)

// freed keeps the old streams from the garbage collector, which would close their handles.
var freed []os.File

// After a double-click, Ebitengine's own init frees the console. Windows then gives the
// numbers of its handles to whatever is opened next, and a warning on standard
// error could end up in a log or a slot. So those streams lead nowhere from now on,
// as in a program that never had a console.
func init() { dropFreedStreams() }

func dropFreedStreams() {
	setStdHandle := syscall.NewLazyDLL("kernel32.dll").NewProc("SetStdHandle")
	for which, stream := range map[int]*os.File{syscall.STD_INPUT_HANDLE: os.Stdin, syscall.STD_OUTPUT_HANDLE: os.Stdout, syscall.STD_ERROR_HANDLE: os.Stderr} {
		if stream == nil {
			continue
		}
		if kind, _ := syscall.GetFileType(syscall.Handle(stream.Fd())); kind == syscall.FILE_TYPE_UNKNOWN {
			freed = append(freed, *stream)
			*stream = *os.NewFile(0, stream.Name())
			_, _, _ = setStdHandle.Call(uintptr(which), 0) // for the runtime's report of a crash
		}
	}
}
