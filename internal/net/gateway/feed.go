package gateway

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
)

// PieceSize is the most that one message carries of a batch or of the feed. It
// fits the payload limit of a stock server.
const PieceSize = 512 << 10

const (
	maxPollWait     = 30 * time.Second
	maxPolls        = 4096    // that are being answered at once
	maxHistoryReads = 2       // that go to the disk at once
	maxRecentBytes  = 4 << 20 // of blocks kept in memory, besides the newest
	blockOverhead   = 128     // what keeping a block costs besides its frame

	// Blocks are kept in memory only if the feed was polled this recently.
	readerTimeout = 2 * maxPollWait

	// A closing feed waits until no reader has been served for lingerQuiet, but
	// no longer than maxLinger.
	lingerQuiet = 100 * time.Millisecond
	maxLinger   = 2 * time.Second
)

// Poll asks for a piece of the feed. The feed from a seq is a string of bytes:
// the block that holds that seq, and every later one, each as a 4-byte
// big-endian length and a frame.
type Poll struct {
	From   uint64 `json:"from"`              // 0 asks for nothing but the Reprise-Last header
	Offset int    `json:"offset,omitempty"`  // how many bytes of the first block the reader has
	WaitMS int    `json:"wait_ms,omitempty"` // how long to wait if From is not yet durable
}

// NextFrame splits the first frame off what was read from the feed. It returns
// a nil frame if more must be read first.
func NextFrame(feed []byte) (frame, rest []byte) {
	if len(feed) < 4 || uint64(len(feed)-4) < uint64(binary.BigEndian.Uint32(feed)) {
		return nil, feed
	}
	end := 4 + int(binary.BigEndian.Uint32(feed))
	return feed[4:end:end], feed[end:]
}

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
	if f.grown != nil {
		f.servedAt = time.Now()
		close(f.grown)
		f.grown = nil
	}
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

func (g *Gateway) answerPoll(msg *natsgo.Msg) {
	if !g.wantsReply(msg) {
		return
	}
	var poll Poll
	if err := json.Unmarshal(msg.Data, &poll); err != nil || poll.Offset < 0 {
		g.refuse(msg, bus.ErrBadPayload.Withf(`a poll is {"from": SEQ, "offset": BYTES, "wait_ms": MILLISECONDS}`))
		return
	}
	started := g.feed.start(func() {
		last := g.feed.wait(poll)
		data, err := g.feed.read(poll, last)
		if err != nil {
			g.refuse(msg, err)
			return
		}
		g.send(&natsgo.Msg{Subject: msg.Reply, Header: natsgo.Header{HeaderHost: {g.id}, HeaderLast: {strconv.FormatUint(last, 10)}}, Data: data})
	})
	if !started {
		g.refuse(msg, bus.ErrOverloaded.Withf("the feed is closing, or has %d polls waiting: try again", maxPolls))
	}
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
	for over := false; grown != nil && !over; last, grown = f.watch(poll.From) {
		select {
		case <-grown:
		case <-timeout.C:
			over = true
		case <-f.closed:
			over = true
		}
	}
	return last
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

func (f *feed) read(poll Poll, last uint64) ([]byte, *bus.Error) {
	if poll.From == 0 || poll.From > last {
		return nil, nil
	}
	p := piece{skip: poll.Offset}
	for _, b := range f.inMemory(poll.From) {
		p.add(b)
	}
	if len(p.data) == 0 {
		p.skip = poll.Offset
		if err := f.readHistory(&p, poll.From, last); err != nil {
			return nil, err
		}
	}
	return p.data, nil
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
	for size := 0; end < len(f.recent) && size < PieceSize; end++ {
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
		if len(b.Frame) > PieceSize {
			f.mu.Lock()
			f.large = withoutBody(b)
			f.mu.Unlock()
		}
		if p.add(b); len(p.data) == PieceSize {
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
	skip int // bytes that the reader has already
	data []byte
}

func (p *piece) add(b block.Block) {
	p.write(binary.BigEndian.AppendUint32(nil, uint32(len(b.Frame))))
	p.write(b.Frame)
}

func (p *piece) write(data []byte) {
	skipped := min(p.skip, len(data))
	p.skip -= skipped
	data = data[skipped:]
	p.data = append(p.data, data[:min(len(data), PieceSize-len(p.data))]...)
}
