package viewer

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/replay"
)

// summaryBuckets is the resolution of a whole session's lanes.
const summaryBuckets = 16384

// summary is the timeline of a whole session. It is built in the background, in
// memory that does not grow with the log, and can be read while it fills.
type summary struct {
	log  *replay.Log
	news chan struct{}

	mu    sync.Mutex
	tally *tally
	marks marks
	seq   uint64 // the last that was read
	time  time.Duration
	err   error // why reading stopped
}

func newSummary(log *replay.Log) *summary {
	info := log.Info()
	return &summary{
		log: log, news: make(chan struct{}, 1),
		tally: newTally(info.FirstSeq, info.Start, summaryBuckets),
		seq:   info.FirstSeq - 1, time: info.Start,
	}
}

// wake says that the log may have grown.
func (s *summary) wake() {
	select {
	case s.news <- struct{}{}:
	default:
	}
}

// run reads the log, and what is added to it, until ctx ends or it meets damage.
func (s *summary) run(ctx context.Context) {
	err := s.begin()
	for err == nil {
		if err = s.catchUp(ctx); err == nil {
			select {
			case <-s.news:
			case <-ctx.Done():
				return
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

// begin notes what was already going on when the session started.
func (s *summary) begin() error {
	first, err := s.log.Keyframe(s.seq)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.marks.begin(first)
	return nil
}

func (s *summary) catchUp(ctx context.Context) error {
	for step, err := range s.log.Steps(s.seq + 1) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s.add(step)
	}
	return nil
}

// scenesAt returns the scenes that are loaded after seq, if it has read that far.
func (s *summary) scenesAt(seq uint64) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seq > s.seq {
		return nil
	}
	return strings.Split(s.marks.scene.labelAt(seq), sceneJoint)
}

func (s *summary) add(step *bus.Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range step.Messages {
		s.tally.add(&step.Messages[i], step.Time)
		s.marks.notice(&step.Messages[i], step.Time)
	}
	s.seq, s.time = step.LastSeq(), step.Time
}
