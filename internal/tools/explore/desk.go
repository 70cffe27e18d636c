package explore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/mmap"
)

// The files of a desk.
const (
	jobFile     = "job.json"
	groundFile  = "ground.gob"
	outcomeFile = "outcome.json"
	boardFile   = "board"
	// The journal has a line for each verdict of a shrinking, or for each move of the episode that a traced search is playing.
	journalFile = "journal"
)

// The numbers on the board. The topic of the input under way follows them.
const (
	atStage = 8 * iota
	atRound
	atTried
	atStates
	atFaults
	atMoves
	atSurvived
	atChecking
	atTopic
	boardSize = atTopic + 256
)

// The stages of a child.
const (
	stageOther = iota
	stageSearch
	stageTrial
	stageFinished
)

// desk is a folder in which a child process leaves what its parent must know if it dies.
// The board is mapped into memory, so writing to it costs a step nothing.
// A nil desk is that of a job which runs in its caller's process.
type desk struct {
	dir     string
	board   mmap.MMap
	journal *os.File

	// In the child.
	job      job
	verdicts []verdict // of the trials that earlier children have made, and this one has yet to come to
	tracing  bool
	err      error
}

func openDesk(dir string) (*desk, error) {
	board, err := durable.OpenFile(filepath.Join(dir, boardFile), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	defer board.Close()
	d := &desk{dir: dir}
	if _, err = board.WriteAt([]byte{0}, boardSize); err == nil {
		d.board, err = mmap.ForWriting(board, boardSize)
	}
	if err == nil {
		d.journal, err = durable.OpenFile(filepath.Join(dir, journalFile), os.O_RDWR|os.O_CREATE)
	}
	return d, err
}

func (d *desk) close() {
	_ = d.board.Unmap() // the folder is about to be removed
	d.journal.Close()
}

func (d *desk) set(at, n int)  { binary.LittleEndian.PutUint64(d.board[at:], uint64(n)) }
func (d *desk) get(at int) int { return int(binary.LittleEndian.Uint64(d.board[at:])) }

func (d *desk) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return durable.ReplaceFile(filepath.Join(d.dir, name), data)
}

func (d *desk) read(name string, value any) error {
	data, err := durable.ReadFile(filepath.Join(d.dir, name))
	return cmp.Or(err, json.Unmarshal(data, value))
}

func (d *desk) addLine(value any) error {
	_, err := d.journal.Seek(0, io.SeekEnd)
	return cmp.Or(err, json.NewEncoder(d.journal).Encode(value))
}

func readLines[T any](d *desk) (lines []T, err error) {
	data, err := durable.ReadFile(filepath.Join(d.dir, journalFile))
	for line := range bytes.Lines(data) {
		lines = append(lines, *new(T))
		err = cmp.Or(err, json.Unmarshal(line, &lines[len(lines)-1]))
	}
	return lines, err
}

// The parent's side.

func (d *desk) round() (round int, searching bool) {
	return d.get(atRound), d.get(atStage) == stageSearch
}
func (d *desk) inTrial() bool  { return d.get(atStage) == stageTrial }
func (d *desk) finished() bool { return d.get(atStage) == stageFinished }

func (d *desk) progress() Progress {
	return Progress{Tried: d.get(atTried), States: d.get(atStates), Faults: d.get(atFaults)}
}

// noteDeath gives the trial under way its verdict.
func (d *desk) noteDeath(death string) error {
	topic, _, _ := bytes.Cut(d.board[atTopic:], []byte{0})
	v := verdict{Fault: fatal(death, string(topic)), Moves: d.get(atMoves), Survived: d.get(atSurvived), Work: deathWork}
	if d.get(atChecking) != 0 {
		v.Fault = fatalCheck(death)
	}
	if strings.HasPrefix(death, stuckPrefix) {
		v.Work = hangWork
	}
	return d.addLine(v)
}

// readTraced reads what a search had found before the round in which it died, and adds the episode that killed it.
func (d *desk) readTraced(done *outcome, f *fault) error {
	moves, err := readLines[move](d)
	if err := cmp.Or(err, d.read(outcomeFile, done)); err != nil {
		return err
	}
	done.Haul.Leads = append(done.Haul.Leads, &lead{Script: moves, Fault: f, Times: 1})
	return nil
}

// The child's side.

func (d *desk) takeUp(j job) (err error) {
	if d.job = j; !j.searches() {
		d.verdicts, err = readLines[verdict](d)
	}
	return err
}

func (d *desk) finish(done *outcome) error {
	err := cmp.Or(d.err, d.write(outcomeFile, done))
	if err == nil {
		d.set(atStage, stageFinished)
	}
	return err
}

func (d *desk) watch(r *rig) {
	if d != nil {
		go watch(r, cmp.Or(d.job.Stuck, DefaultStuck))
	}
}

func (d *desk) showProgress(p Progress) {
	d.set(atTried, p.Tried)
	d.set(atStates, p.States)
	d.set(atFaults, p.Faults)
}

// isBehind reports whether a round has to be played in full, to get to the one that killed a process.
func (d *desk) isBehind(round int) bool {
	return d != nil && d.job.Trace != nil && round <= *d.job.Trace
}

// reachRound reports whether a round is traced, so that its episodes must be played one at a time.
func (d *desk) reachRound(round int, soFar func() *haul) (traced bool) {
	if d == nil {
		return false
	}
	d.set(atRound, round)
	if d.set(atStage, stageSearch); d.job.Trace != nil && round >= *d.job.Trace {
		d.tracing, d.err = true, cmp.Or(d.err, d.write(outcomeFile, outcome{Haul: soFar()}))
	}
	return d.tracing
}

func (d *desk) traceFrom(p *path) {
	if d != nil && d.tracing {
		d.err = cmp.Or(d.err, d.journal.Truncate(0))
		for _, m := range p.since(nil) {
			d.trace(m)
		}
	}
}

func (d *desk) trace(m move) {
	if d != nil && d.tracing {
		d.err = cmp.Or(d.err, d.addLine(m))
	}
}

// caughtUp reports whether the shrinking has come as far as it had in the last child.
func (d *desk) caughtUp() bool { return d == nil || len(d.verdicts) == 0 }

// try is [rig.try], unless an earlier child has made this trial. Shrinking takes the same course each time.
func (d *desk) try(r *rig, s script, a aim) (v verdict) {
	if d == nil {
		return r.try(s, a)
	}
	if !d.caughtUp() {
		v, d.verdicts = d.verdicts[0], d.verdicts[1:]
		return v
	}
	given := 0
	r.before = func(in *bus.Message) bool {
		d.set(atMoves, r.begun)
		d.set(atSurvived, given)
		given++
		d.board[atTopic+copy(d.board[atTopic:boardSize-1], in.Topic)] = 0
		return true
	}
	r.checking = func(is bool) { d.set(atChecking, int(bit(is))) }
	r.checking(false)
	d.set(atStage, stageTrial)
	v, r.before, r.checking = r.try(s, a), nil, nil
	d.set(atStage, stageOther)
	d.err = cmp.Or(d.err, d.addLine(v))
	return v
}
