package gametest

import (
	"bytes"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// session is one life of the game's process.
type session struct {
	options
	game    *lifecycle.Game
	machine *lifecycle.Machine
	log     *logfile.Writer // nil once the session has ended
	store   store
	began   time.Duration
	now     time.Duration

	messages []bus.Message
	heard    map[listener]int // how many messages each has been through

	unsent  []*Request // held back while the machine is between two worlds
	waiting map[uint64][]*Request
	tasks   []pendingTask
	inputs  int // since the test last acted or time last moved
}

// store names the session in each slot, as a node does.
type store struct {
	*savestore.Store
	session string
}

func (s store) Write(slot *state.Slot, keep int) error {
	slot.Meta.Session = s.session
	return s.Store.Write(slot, keep)
}

func (r *run) begin(game *lifecycle.Game, o options) {
	r.t.Helper()
	o.boot.Date = r.date
	machine, inputs, err := nextMachine(game, r.logs(), o.boot)
	r.must(err)
	machine.OnPanic = func(cause string, stack []byte) { r.t.Logf("%s\n%s", cause, stack) }
	first, err := machine.Keyframe()
	r.must(err)
	header := logfile.ThisBuild(game.Name, game.Version)
	header.Seed, header.Started = o.boot.Seed, r.date
	log, err := logfile.Create(r.logs(), header, first, logfile.Options{NoSync: true, MaxSize: math.MaxInt64})
	r.must(err)

	r.session = &session{
		options: o, game: game, machine: machine, log: log, store: store{savestore.New(r.dir), log.Session()},
		began: machine.Now(), now: machine.Now(), heard: map[listener]int{}, waiting: map[uint64][]*Request{},
	}
	if !o.noReplay {
		r.played = append(r.played, played{game, filepath.Join(r.logs(), log.Session()+layout.LogExt)})
	}
	for _, in := range inputs[1:] {
		r.unsent = append(r.unsent, &Request{input: in})
	}
	r.step(inputs[0], nil)
	r.settle()
}

// nextMachine returns the machine that follows a folder's logs, and its first inputs.
func nextMachine(game *lifecycle.Game, logs string, boot lifecycle.BootOptions) (*lifecycle.Machine, []bus.Message, error) {
	paths, err := logfile.Sessions(logs)
	if err != nil {
		return nil, nil, err
	}
	var lastSeq uint64
	for i, path := range slices.Backward(paths) {
		recovery, seq, err := recoveryOf(game, path)
		if err != nil {
			return nil, nil, err
		}
		if lastSeq = max(lastSeq, seq); recovery.Started() || i == 0 {
			return recovery.Next(lastSeq, boot, lifecycle.ResumeOptions{Date: boot.Date})
		}
	}
	machine, err := lifecycle.NewMachine(game)
	return machine, []bus.Message{lifecycle.BootInput(boot)}, err
}

func recoveryOf(game *lifecycle.Game, path string) (_ *lifecycle.Recovery, lastSeq uint64, err error) {
	log, err := logfile.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer log.Close()
	lastSeq = log.Info().LastSeq
	keyframe, err := log.Keyframe(lastSeq)
	if err != nil {
		return nil, 0, err
	}
	recovery, err := lifecycle.NewRecovery(game, keyframe)
	if err != nil {
		return nil, 0, err
	}
	for step, err := range log.Steps(keyframe.Seq + 1) {
		if err != nil {
			return nil, 0, err
		}
		recovery.Apply(step)
	}
	return recovery, lastSeq, nil
}

// end closes the log with a keyframe, so that the replay compares the whole
// machine. Only a game that has quit gets a seal.
func (r *run) end() {
	r.t.Helper()
	if r.session == nil || r.log == nil {
		return
	}
	last, err := r.machine.Keyframe()
	switch {
	case err != nil:
	case r.machine.Done() && r.machine.Err() == nil:
		err = r.log.Seal(last)
	default:
		err = r.log.Keyframe(last)
	}
	if err = errors.Join(err, r.log.Close()); err != nil && !r.t.Failed() {
		r.t.Errorf("%v", err)
	}
	r.log = nil
}

// step gives the machine one input, and deals with all that comes out. request
// is nil for the game's own inputs.
func (r *run) step(in bus.Message, request *Request) {
	r.t.Helper()
	if r.log == nil {
		r.t.Fatalf("the game has crashed: Restart recovers it")
	}
	if r.inputs++; r.inputs > maxInputs {
		r.t.Fatalf("the game has given itself %d inputs with no time passing, the last being %s: hold the task that starts itself again, or give the timer an After", maxInputs, in.Topic)
	}
	step, refusal := r.machine.Step(r.now, &in)
	if refusal != nil {
		r.turnAway(request, refusal)
		return
	}
	r.takeWork()
	r.record(step)
	if request != nil {
		request.reply.Seq = step.Input().Seq
		r.await(request)
	}
	for reply := range step.Replies() {
		for _, request := range r.waiting[reply.Seq] {
			request.settle(reply)
		}
		delete(r.waiting, reply.Seq)
	}
	if err := r.machine.Err(); err != nil && !r.mayStop {
		r.t.Fatalf("the game stopped at seq %d (%s): %v", step.Input().Seq, in.Topic, err)
	}
}

func (r *run) record(step *bus.Step) {
	r.t.Helper()
	capture, err := r.machine.Capture()
	if r.boot.Strict { // otherwise the game goes on, as on a node, and its saves fail
		r.must(err)
	}
	step.Captured, step.Capture = err == nil, capture
	r.must(r.log.Append(step))
	for _, m := range step.Messages {
		m.Data, m.Blob = bytes.Clone(m.Data), nil
		r.messages = append(r.messages, m)
	}
}
