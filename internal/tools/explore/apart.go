package explore

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"
)

const (
	// deskVariable tells a child where its desk is.
	deskVariable = "REPRISE_EXPLORE_DESK"
	// A child's stack may grow this far. Go's own limit takes seconds to reach.
	maxStack = 256 << 20
	// runtimeSize is about what Go itself takes, beside the heap.
	runtimeSize = 8 << 20
	// The work that a trial counts for if it has killed a process, and if it has hung one.
	deathWork, hangWork = 20_000, 200_000

	progressEvery = 100 * time.Millisecond
)

// doApart has a child do a job, and starts another each time that the game kills one.
func (o *Origin) doApart(ctx context.Context, j job) (*outcome, error) {
	if dir := os.Getenv(deskVariable); dir != "" {
		o.serve(dir)
	}
	dir, err := os.MkdirTemp("", "reprise-explore-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	d, err := openDesk(dir)
	if err != nil {
		return nil, err
	}
	defer d.close()
	if err := o.writeGround(d); err != nil {
		return nil, err
	}
	for {
		death, err := d.runChild(ctx, j)
		if err != nil {
			return nil, err
		}
		done := new(outcome)
		switch round, searching := d.round(); {
		case death == "":
			if err := d.read(outcomeFile, done); err != nil || done.Err == "" {
				o.results.keep(done.Ran...)
				return done, err
			}
			return nil, errors.New(done.Err)
		case j.searches() && searching && j.Trace == nil: // it will do the same again, and this time say what
			j.Trace = &round
		case j.searches() && searching && round >= *j.Trace:
			return done, d.readTraced(done, &fault{kindFatal, "the process ended: " + death, kindFatal})
		case !j.searches() && d.inTrial():
			if err := d.noteDeath(death); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf("the game's code has ended the process, and not in a step that can be played again: %s", death)
		}
	}
}

func fatal(death, topic string) *fault {
	return &fault{kindFatal, fmt.Sprintf("%s ends the process: %s", subject(topic), death), kindFatal + topic}
}

func fatalCheck(death string) *fault {
	return &fault{kindFatal, "an invariant's own check ends the process: " + death, kindFatal}
}

// runChild returns how the child has died, or "" if it has done the job.
func (d *desk) runChild(ctx context.Context, j job) (death string, err error) {
	self, err := os.Executable()
	if err := cmp.Or(err, d.write(jobFile, j)); err != nil {
		return "", err
	}
	d.set(atStage, stageOther)
	child := exec.Command(self, os.Args[1:]...)
	child.Env = append(os.Environ(), deskVariable+"="+d.dir)
	stdin, errIn := child.StdinPipe()
	stderr, errOut := child.StderrPipe()
	if err := cmp.Or(errIn, errOut); err != nil {
		return "", err
	}
	if err := child.Start(); err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { stdin.Close() })()
	said := make(chan string)
	go func() { said <- lastWords(stderr) }()
	for ticker := time.NewTicker(progressEvery); ; {
		select {
		case <-ticker.C:
			if j.Progress != nil && j.searches() {
				j.Progress(d.progress())
			}
		case words := <-said:
			if err := child.Wait(); d.finished() {
				return "", nil
			} else if err != nil {
				return cmp.Or(words, err.Error()), nil
			}
			return "exit status 0", nil
		}
	}
}

// lastWords returns the line in which a Go program has said why it is dying, if there is one.
func lastWords(stderr io.Reader) (words string) {
	for lines := bufio.NewReader(stderr); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return words
		}
		for _, prefix := range []string{"fatal error: ", "panic: ", stuckPrefix} {
			if strings.HasPrefix(string(line), prefix) {
				words = string(line)
			}
		}
	}
}

// limitGarbage has garbage collected before the process outgrows its memory.
// If the copies of the game need more than that, it leaves them room to play in.
func limitGarbage(memory int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	limit := max(int64(memory), int64(live[0].Value.Uint64())*3/2+runtimeSize)
	if limit != debug.SetMemoryLimit(-1) { // to set it stops the world
		debug.SetMemoryLimit(limit)
	}
}

// serve is the whole life of a child. It ends its job early when its parent closes its input, or is gone.
func (o *Origin) serve(dir string) {
	signal.Ignore(os.Interrupt) // a terminal sends it to the parent too
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	var j job
	d, err := openDesk(dir)
	if err == nil {
		err = d.read(jobFile, &j)
	}
	if err == nil {
		err = cmp.Or(o.readGround(d), d.takeUp(j))
	}
	if err != nil {
		panic(err)
	}
	debug.SetMaxStack(maxStack)
	if j.searches() { // it makes much garbage
		debug.SetGCPercent(400)
		limitGarbage(j.memory())
	}
	j.Progress = func(p Progress) {
		d.showProgress(p)
		limitGarbage(j.memory())
	}
	done, err := o.doHere(ctx, j, d)
	if err != nil {
		done = &outcome{Err: err.Error()}
	} else if j.searches() && len(done.Haul.Leads) > 0 {
		done.Ran = o.results.kept()
	}
	if err := d.finish(done); err != nil {
		panic(err)
	}
	os.Exit(0)
}
