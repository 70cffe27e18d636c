package gateway

import (
	"strconv"
	"sync"
	"time"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
)

const (
	maxUploadBytes = 2 * MaxBatch // of all the batches that have arrived in part
	uploadTimeout  = time.Minute  // between two pieces of a batch
)

// uploads puts together the batches that come in pieces.
type uploads struct {
	mu     sync.Mutex // a timer drops abandoned uploads
	byName map[string]*upload
	bytes  int
}

// upload is a batch that has arrived in part.
type upload struct {
	frame  []byte
	size   int
	expiry *time.Timer
}

// assemble adds a piece to its batch, and returns the frame once it is whole.
func (us *uploads) assemble(name string, msg *natsgo.Msg) ([]byte, *bus.Error) {
	offset, offsetErr := strconv.Atoi(msg.Header.Get(HeaderOffset))
	size, sizeErr := strconv.Atoi(msg.Header.Get(HeaderSize))
	switch {
	case offsetErr != nil || sizeErr != nil || offset < 0 || offset > size || len(msg.Data) == 0 || len(msg.Data) > size-offset || len(name) > MaxID:
		return nil, bus.ErrBadPayload.Withf("a piece needs a body, and %s and %s that fit it", HeaderOffset, HeaderSize)
	case size > MaxBatch:
		return nil, bus.ErrTooLarge.Withf("the batch has %d bytes, and the limit is %d", size, MaxBatch)
	}

	us.mu.Lock()
	defer us.mu.Unlock()
	if offset == 0 {
		us.forget(name)
		if us.bytes+max(size, MaxPiece) > maxUploadBytes {
			return nil, bus.ErrOverloaded.Withf("too many large batches are arriving: try again")
		}
		us.bytes += max(size, MaxPiece)
		us.byName[name] = &upload{size: size, expiry: time.AfterFunc(uploadTimeout, func() {
			us.mu.Lock()
			defer us.mu.Unlock()
			us.forget(name)
		})}
	}
	u := us.byName[name]
	if u == nil || u.size != size || len(u.frame) != offset {
		return nil, bus.ErrRefused.Withf("an earlier piece of the batch is missing: send it again from its start")
	}
	if u.frame = append(u.frame, msg.Data...); len(u.frame) < size {
		u.expiry.Reset(uploadTimeout)
		return nil, nil
	}
	us.forget(name)
	return u.frame, nil
}

func (us *uploads) forget(name string) {
	if u := us.byName[name]; u != nil {
		u.expiry.Stop()
		us.bytes -= max(u.size, MaxPiece)
		delete(us.byName, name)
	}
}
