package session

import (
	"bytes"
	"encoding/json"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/durable"
)

// These lie beside the logs while there are suspects. Each has a line of JSON for
// every change in a suspect, and then perhaps Go's report of a fatal error.
const (
	sessionDossier  = "suspects.txt"
	recoveryDossier = "recovery.txt"
)

// dossier writes such a file. It does not sync, since it has only the process to
// outlive. If it cannot write there is no evidence, and so nobody is blamed.
type dossier struct {
	path string
	file *os.File // nil until the first note
}

// startDossier replaces the last one, whole or not at all.
func startDossier(path string, all suspects) *dossier {
	d := &dossier{path: path}
	var lines []byte
	for _, s := range all {
		lines = append(lines, lineOf(s)...)
	}
	if len(all) == 0 || durable.ReplaceFile(d.path, lines) != nil {
		d.remove()
	}
	return d
}

func lineOf(s *suspect) []byte {
	line, _ := json.Marshal(s) // which holds nothing that JSON cannot
	return append(line, '\n')
}

func (d *dossier) note(s *suspect) {
	if d.file == nil {
		d.file, _ = durable.OpenFileWithin(durable.Moment, d.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	}
	_, _ = d.file.Write(lineOf(s))
}

// begin notes that a suspect is about to run on this goroutine.
func (d *dossier) begin(s *suspect, trial bool) {
	s.Absent, s.Run = 0, run{Goroutine: thisGoroutine(), Trial: trial}
	if d.note(s); s.Deaths > 0 {
		d.catchFatalError()
	}
}

// crashOutput is the dossier that gets the report of a fatal error. Go has one
// such file for a process. Of several games, the last to run a suspect has it.
var crashOutput struct {
	sync.Mutex
	owner *dossier
}

func (d *dossier) catchFatalError() {
	crashOutput.Lock()
	defer crashOutput.Unlock()
	if crashOutput.owner != d && d.file != nil && debug.SetCrashOutput(d.file, debug.CrashOptions{}) == nil {
		crashOutput.owner = d
	}
}

// close lets go of the file. A later note opens it again.
func (d *dossier) close() {
	crashOutput.Lock()
	defer crashOutput.Unlock()
	if crashOutput.owner == d {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{}) // only a file can fail
		crashOutput.owner = nil
	}
	d.file.Close()
	d.file = nil
}

// closeDossier closes the one at a path, if it has Go's crash output.
func closeDossier(path string) {
	crashOutput.Lock()
	owner := crashOutput.owner
	crashOutput.Unlock()
	if owner != nil && owner.path == path {
		owner.close()
	}
}

func (d *dossier) remove() {
	d.close()
	_ = durable.Erase(d.path) // there may be none
}

// fatalError says on which goroutine one happened, and which had started that. Both may be empty.
type fatalError struct{ goroutine, creator string }

// readFatalError reads Go's report of one, whose first stack is that of the goroutine at fault.
func readFatalError(report string) (fatal fatalError) {
	report = "\n" + report
	for _, fromOutside := range []string{"\nSIGQUIT: ", "\nSIGABRT: ", " sigcode=0\n", " sigcode=0 "} { // Go reports these signals alike
		if strings.Contains(report, fromOutside) {
			return fatal
		}
	}
	for _, stack := range strings.Split(report, "\ngoroutine ")[1:] {
		if number, _, whole := strings.Cut(stack, " "); whole && number != "0" && strings.Trim(number, "0123456789") == "" {
			stack, _, _ = strings.Cut(stack, "\n\n")
			_, createdBy, _ := strings.Cut(stack, "\ncreated by ")
			_, creator, _ := strings.Cut(createdBy, " in goroutine ")
			creator, _, _ = strings.Cut(creator, "\n")
			return fatalError{number, creator}
		}
	}
	return fatal
}

func readDossier(path string) (suspects, fatalError) {
	data, _ := durable.ReadFile(path)
	all := suspects{}
	var report []byte
	for line := range bytes.Lines(data) {
		if s := new(suspect); line[0] == '{' && json.Unmarshal(line, s) == nil {
			all[s.ID] = s
		} else {
			report = append(report, line...)
		}
	}
	return all, readFatalError(string(report))
}

// thisGoroutine returns the number under which the caller would appear in the report of a fatal error.
func thisGoroutine() string {
	var header [64]byte
	return string(bytes.Fields(header[:runtime.Stack(header[:], false)])[1])
}
