package gateway

import (
	"bytes"
	"cmp"
	"container/list"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
)

const (
	maxPollWait     = 30 * time.Second
	maxWaitingPolls = 4096                // past it, the one that has waited longest is answered empty
	maxPolls        = 4 * maxWaitingPolls // that are waiting or being answered
	maxHistoryReads = 2                   // that go to the disk at once
	maxRecentBytes  = 4 << 20             // of blocks kept in memory, besides the newest
	blockOverhead   = 128                 // what keeping a block costs besides its frame

	// Blocks are kept in memory only if the feed was polled this recently.
	readerTimeout = 2 * maxPollWait

	// A closing feed waits until no reader has been served for lingerQuiet, but
	// no longer than maxLinger.
	lingerQuiet = 100 * time.Millisecond
	maxLinger   = 2 * time.Second
)

// feed serves durable blocks to readers who pull them. It knows no reader
// between two polls, so a slow one costs nothing and misses nothing.
type feed struct {
	host         Host
	historyReads chan struct{}
	closed       chan struct{}
	answering    sync.WaitGroup

	mu          sync.Mutex
	last        uint64
	grown       chan struct{} // closed when last rises; nil if nobody waits
	recent      []block.Block // consecutive, and ending at last
	recentBytes int
	large       block.Block // the block from the history that is being read in pieces
	polls       int
	waiting     list.List // for each poll that waits, oldest first, the channel that ends its wait
	closing     bool
	polledAt    time.Time
	servedAt    time.Time
}

func newFeed(host Host, last uint64) *feed {
	return &feed{host: host, last: last, historyReads: make(chan struct{}, maxHistoryReads), closed: make(chan struct{})}
}

func (f *feed) add(b block.Block) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.last = b.Last
	if f.grown != nil {
		f.servedAt = time.Now()
		close(f.grown)
		f.grown = nil
	}
	if time.Since(f.polledAt) > readerTimeout {
		f.recent, f.recentBytes, f.large = nil, 0, block.Block{}
		return
	}
	for f.recentBytes > maxRecentBytes {
		f.recentBytes -= cap(f.recent[0].Frame) + blockOverhead
		f.recent[0] = block.Block{}
		f.recent = f.recent[1:]
	}
	f.recent = append(f.recent, withoutBody(b))
	f.recentBytes += cap(b.Frame) + blockOverhead
}

// expectReader makes the feed keep blocks in memory, as a poll does.
func (f *feed) expectReader() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.polledAt = time.Now()
}

// linger keeps a closing feed open for a reader that is about to poll.
func (f *feed) linger() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.servedAt = time.Now()
}

func withoutBody(b block.Block) block.Block {
	return block.Block{First: b.First, Last: b.Last, Frame: b.Frame}
}

// start runs answer on a goroutine of its own, if there is room for one.
func (f *feed) start(answer func()) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closing || f.polls >= maxPolls {
		return false
	}
	f.polls++
	f.polledAt = time.Now()
	f.answering.Go(func() {
		answer()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.polls--
	})
	return true
}

// wait returns the last seq, once it has reached poll.From or the wait is over.
func (f *feed) wait(poll Poll) uint64 {
	last, grown := f.watch(poll.From)
	if grown == nil {
		return last
	}
	timeout := time.NewTimer(time.Duration(min(max(poll.WaitMS, 0), int(maxPollWait.Milliseconds()))) * time.Millisecond)
	defer timeout.Stop()
	displaced, leave := f.takeSeat()
	defer leave()
	for over := false; grown != nil && !over; last, grown = f.watch(poll.From) {
		select {
		case <-grown:
		case <-timeout.C:
			over = true
		case <-displaced:
			over = true
		case <-f.closed:
			over = true
		}
	}
	return last
}

// takeSeat makes room for a poll to wait. Nothing tells the feed that a reader has
// gone, so the oldest poll gives way. If its reader is still there, it asks again.
func (f *feed) takeSeat() (displaced <-chan struct{}, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.waiting.Len() == maxWaitingPolls {
		close(f.waiting.Remove(f.waiting.Front()).(chan struct{}))
	}
	ends := make(chan struct{})
	seat := f.waiting.PushBack(ends)
	return ends, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.waiting.Remove(seat)
	}
}

// awaitDurable waits until a seq is on disk. It returns false if the feed closes first.
func (f *feed) awaitDurable(seq uint64) bool {
	for _, grown := f.watch(seq); grown != nil; _, grown = f.watch(seq) {
		select {
		case <-grown:
		case <-f.closed:
			return false
		}
	}
	return true
}

// watch returns the last seq and, if that is before from, a channel that is closed when it rises.
func (f *feed) watch(from uint64) (last uint64, grown <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if from <= f.last {
		return f.last, nil
	}
	if f.grown == nil {
		f.grown = make(chan struct{})
	}
	return f.last, f.grown
}

func (f *feed) read(poll Poll, last uint64, size int) (piece, *bus.Error) {
	empty := piece{size: size, skip: poll.Offset, head: poll.Head}
	if poll.From > last {
		return empty, nil
	}
	p := empty
	for _, b := range f.inMemory(poll.From) {
		p.add(b)
	}
	if len(p.data) == 0 {
		p = empty
		if err := f.readHistory(&p, poll.From, last); err != nil {
			return empty, err
		}
	}
	return p, nil
}

// inMemory returns a piece's worth of blocks from seq from, or none.
func (f *feed) inMemory(from uint64) []block.Block {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.servedAt = time.Now()
	if f.large.First <= from && from <= f.large.Last {
		return []block.Block{f.large}
	}
	if len(f.recent) == 0 || from < f.recent[0].First {
		return nil
	}
	first, _ := slices.BinarySearchFunc(f.recent, from, func(b block.Block, seq uint64) int { return cmp.Compare(b.Last, seq) })
	end := first
	for size := 0; end < len(f.recent) && size < MaxPiece; end++ {
		size += len(f.recent[end].Frame)
	}
	return slices.Clone(f.recent[first:end])
}

func (f *feed) readHistory(p *piece, from, last uint64) *bus.Error {
	f.historyReads <- struct{}{}
	defer func() { <-f.historyReads }()
	for b, err := range f.host.Blocks(from) {
		if err != nil && len(p.data) == 0 {
			return bus.ErrFailed.Withf("read the log from seq %d: %v", from, err)
		}
		if err != nil || b.First > last { // the next poll starts here, and meets the error
			break
		}
		if len(b.Frame) > p.size {
			f.mu.Lock()
			f.large = withoutBody(b)
			f.mu.Unlock()
		}
		if p.add(b); len(p.data) == p.size {
			break
		}
	}
	if len(p.data) == 0 {
		return bus.ErrNoHandler.Withf("the log has nothing at seq %d", from)
	}
	return nil
}

// close answers the waiting polls, after readers have had time to fetch the last blocks.
func (f *feed) close() {
	deadline := time.Now().Add(maxLinger)
	f.mu.Lock()
	for time.Since(f.servedAt) < lingerQuiet && time.Now().Before(deadline) {
		f.mu.Unlock()
		time.Sleep(lingerQuiet / 4)
		f.mu.Lock()
	}
	f.closing = true
	f.mu.Unlock()
	close(f.closed)
	f.answering.Wait()
}

// piece is the body of one reply from the feed.
type piece struct {
	size int    // the most that it holds
	skip int    // bytes that the reader has already,
	head []byte // which start with these, until the first block is added

	data      []byte
	restarted bool // the reader's bytes are of another frame, so none were skipped
}

func (p *piece) add(b block.Block) {
	length := binary.BigEndian.AppendUint32(nil, uint32(len(b.Frame)))
	if same := bytes.HasPrefix(p.head, length) && bytes.HasPrefix(b.Frame, p.head[len(length):]); len(p.head) > 0 && !same {
		p.skip, p.restarted = 0, true
	}
	p.head = nil
	p.write(length)
	p.write(b.Frame)
}

func (p *piece) write(data []byte) {
	skipped := min(p.skip, len(data))
	p.skip -= skipped
	data = data[skipped:]
	p.data = append(p.data, data[:min(len(data), p.size-len(p.data))]...)
}
