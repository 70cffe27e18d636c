package logfile

import (
	"encoding/binary"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

// An entry is an input in a sidecar: a checksum, the fields of a fixed size, and
// then the others, each after its length. It is laid out to be quick to write.
const (
	entrySizeAt  = 4
	entrySeqAt   = 8
	entryTimeAt  = 16
	entryCauseAt = 24
	entryNAt     = 32
	entryFromAt  = 40
	entryToAt    = 56
	entryKindAt  = 72
	entryTextsAt = 73
	entryTexts   = 7
)

func maxEntrySize(in *bus.Message) int {
	return entryTextsAt + entryTexts*binary.MaxVarintLen32 +
		len(in.Topic) + len(in.Source) + len(in.Audience) + len(in.ID) + len(in.Stream) + len(in.Data) + len(in.Blob)
}

// appendEntry writes an entry into e, which is empty and has room for it.
func appendEntry(e []byte, seq uint64, at time.Duration, in *bus.Message) []byte {
	e = e[:entryTextsAt]
	binary.LittleEndian.PutUint64(e[entrySeqAt:], seq)
	binary.LittleEndian.PutUint64(e[entryTimeAt:], uint64(at))
	binary.LittleEndian.PutUint64(e[entryCauseAt:], in.Cause)
	binary.LittleEndian.PutUint64(e[entryNAt:], in.N)
	*(*state.SaveID)(e[entryFromAt:]), *(*state.SaveID)(e[entryToAt:]) = in.From, in.To
	e[entryKindAt] = byte(in.Kind)
	for _, text := range [...]string{in.Topic, in.Source, in.Audience, in.ID, in.Stream} {
		e = cursor.AppendText(e, text)
	}
	e = cursor.AppendText(cursor.AppendText(e, in.Data), in.Blob)
	binary.LittleEndian.PutUint32(e[entrySizeAt:], uint32(len(e)))
	binary.LittleEndian.PutUint32(e, checksum(0, e[entrySizeAt:]))
	return e
}

// parseEntries returns the inputs after seq last. It returns none if they are
// torn, or do not start right after last.
func parseEntries(data []byte, last uint64) []bus.Step {
	var steps []bus.Step
	for len(data) >= entryTextsAt {
		size := int64(binary.LittleEndian.Uint32(data[entrySizeAt:]))
		if size < entryTextsAt || size > int64(len(data)) || binary.LittleEndian.Uint32(data) != checksum(0, data[entrySizeAt:size]) {
			return nil
		}
		step, ok := parseEntry(data[:size])
		if !ok {
			return nil
		}
		if data = data[size:]; step.LastSeq() > last {
			steps = append(steps, step)
		}
	}
	if len(data) > 0 || len(steps) == 0 || steps[0].LastSeq() != last+1 {
		return nil
	}
	return steps
}

func parseEntry(e []byte) (bus.Step, bool) {
	in := cursor.Cursor{Data: e[entryTextsAt:]}
	number := func(at int) uint64 { return binary.LittleEndian.Uint64(e[at:]) }
	step := bus.Step{Time: time.Duration(number(entryTimeAt)), Messages: []bus.Message{{
		Seq: number(entrySeqAt), Cause: number(entryCauseAt), N: number(entryNAt), Kind: bus.Kind(e[entryKindAt]),
		From: state.SaveID(e[entryFromAt:]), To: state.SaveID(e[entryToAt:]),
		Topic: string(in.Text()), Source: string(in.Text()), Audience: string(in.Text()), ID: string(in.Text()), Stream: string(in.Text()),
		Data: in.Text(), Blob: in.Text(),
	}}}
	return step, !in.Bad
}
