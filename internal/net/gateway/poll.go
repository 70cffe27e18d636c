package gateway

import (
	"encoding/binary"
	"encoding/json"
	"strconv"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
)

// MaxPiece is the [PieceSize] on a stock server, and on any that allows more.
const MaxPiece = 512 << 10

// PieceSize returns the most that one message on a connection carries of a batch,
// of the feed, or of the answers in a receipt: half of its server's payload limit.
func PieceSize(conn *natsgo.Conn) int { return min(MaxPiece, int(conn.MaxPayload())/2) }

// ErrGoneBack says that a reader has heard seqs which the host's game does not have.
var ErrGoneBack = &bus.Error{Code: 416, Text: "the game has gone back"}

// Poll asks for a piece of the feed. The feed from a seq is a string of bytes:
// the block that holds that seq, and every later one, each as a 4-byte
// big-endian length and a frame.
type Poll struct {
	From   uint64 `json:"from"`              // 0 asks for nothing but the Reprise-Last header
	Offset int    `json:"offset,omitempty"`  // how many bytes of the first block the reader has
	Head   []byte `json:"head,omitempty"`    // the first [HeadSize] of those bytes
	WaitMS int    `json:"wait_ms,omitempty"` // how long to wait if From is not yet durable
}

// HeadSize is how many bytes of a block in the feed are its length and its checksum.
//
// The same steps can have more than one frame: a packed block is sealed anew when it is
// read from the history, perhaps by another build. So a poll that goes on inside a block
// names its head, and gets the block from its start if the feed now has another.
const HeadSize = 8

// NextFrame splits the first frame off what was read from the feed. It returns
// a nil frame if more must be read first.
func NextFrame(feed []byte) (frame, rest []byte) {
	if len(feed) < 4 || uint64(len(feed)-4) < uint64(binary.BigEndian.Uint32(feed)) {
		return nil, feed
	}
	end := 4 + int(binary.BigEndian.Uint32(feed))
	return feed[4:end:end], feed[end:]
}

// Mark is the end of a step. Its time tells it from a step of another history that has the same seq.
type Mark struct {
	Seq   uint64
	Time  time.Duration
	Timed bool // false before a host's first step
}

// MarkOf returns the end of a step.
func MarkOf(step *bus.Step) Mark { return Mark{step.LastSeq(), step.Time, true} }

// MarkIn returns the end of the feed, from the reply to a poll from 0.
func MarkIn(reply *natsgo.Msg) (Mark, error) {
	seq, err := strconv.ParseUint(reply.Header.Get(HeaderLast), 10, 64)
	at, untimed := strconv.ParseInt(reply.Header.Get(HeaderTime), 10, 64)
	return Mark{seq, time.Duration(at), untimed == nil}, err
}

func (g *Gateway) answerPoll(msg *natsgo.Msg) {
	if !g.wantsReply(msg) {
		return
	}
	var poll Poll
	if err := json.Unmarshal(msg.Data, &poll); err != nil || poll.Offset < 0 || len(poll.Head) != 0 && len(poll.Head) != HeadSize {
		g.refuse(msg, bus.ErrBadPayload.Withf(`a poll is {"from": SEQ, "offset": BYTES, "head": BASE64 OF %d BYTES, "wait_ms": MILLISECONDS}`, HeadSize))
		return
	}
	started := g.feed.start(func() {
		if g.flush != nil {
			g.flush()
		}
		if poll.From == 0 {
			g.sendTip(msg.Reply)
		} else if err := g.sendPiece(msg.Reply, poll); err != nil {
			g.refuse(msg, err)
		}
	})
	if !started {
		g.refuse(msg, bus.ErrOverloaded.Withf("the feed is closing, or is answering %d polls: try again", maxPolls))
	}
}

func (g *Gateway) sendTip(replyTo string) {
	g.publishing.Lock()
	tip := g.tip
	g.publishing.Unlock()
	header := g.feedHeader(tip.Seq)
	if tip.Timed {
		header.Set(HeaderTime, strconv.FormatInt(int64(tip.Time), 10))
	}
	g.send(&natsgo.Msg{Subject: replyTo, Header: header})
}

func (g *Gateway) sendPiece(replyTo string, poll Poll) *bus.Error {
	if last, _ := g.feed.watch(0); poll.From-1 > last {
		if reached := g.host.Seq(); poll.From-1 > reached {
			return ErrGoneBack.Withf("the game has only reached seq %d, so seq %d is of another game, or it has gone back to an earlier save: read the game's state again, and go on from now", reached, poll.From)
		}
	}
	last := g.feed.wait(poll)
	p, err := g.feed.read(poll, last, PieceSize(g.conn))
	if err == nil {
		header := g.feedHeader(last)
		if p.restarted {
			header.Set(HeaderOffset, "0")
		}
		g.send(&natsgo.Msg{Subject: replyTo, Header: header, Data: p.data})
	}
	return err
}

func (g *Gateway) feedHeader(last uint64) natsgo.Header {
	return natsgo.Header{HeaderHost: {g.id}, HeaderLast: {strconv.FormatUint(last, 10)}}
}
