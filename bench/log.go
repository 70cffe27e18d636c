package main

import (
	"io/fs"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/wal"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/records"
)

const (
	syncEvery = 1000
	// sessionLength is the number of messages in the session that is weighed and verified.
	sessionLength = 1_000_000
)

var logRows = []row{
	{"log-append", "Append to the log, synced every 1,000", perSecond, 2, func(t *trial) []side {
		n := t.size(500_000, 2_000_000)
		return []side{
			ours(func(t *trial) float64 { return appendToLog(t, n) }),
			peer("tidwall/wal", func(t *trial) float64 { return appendToWAL(t, n) }),
			aside("JetStream, hand-packed batches, not synced", func(t *trial) float64 { return appendPacked(t, n) }),
		}
	}},
	{"log-size", "Bytes on disk per message, with every step captured", bytesEach, 2, func(t *trial) []side {
		// Sizes hardly vary, so each is measured once.
		session := t.recordWith(sessionLength, reprise.Options{CaptureEveryStep: true})
		size, peerSize := float64(diskUse(filepath.Join(session.dir, "sessions")))/sessionLength, compressedStreamSize(t, session)
		return []side{ours(func(*trial) float64 { return size }), peer("JetStream with S2", func(*trial) float64 { return peerSize })}
	}},
}

func appendToLog(t *trial, n int) float64 {
	dir, events := t.dir(), sightings(n)
	log := must(logfile.Create(dir, logfile.ThisBuild("horde", ""), &records.Keyframe{}, logfile.Options{}))
	step := bus.Step{Messages: []bus.Message{{Kind: bus.KindEvent, Topic: horde.Sighted.Topic(), Source: bus.SourceOwner}}}
	took := timed(func() {
		m := step.Input()
		for l := range events {
			m.Seq, m.Data, step.Time = m.Seq+1, l.data, step.Time+time.Microsecond
			check(log.Append(&step))
			if m.Seq%syncEvery == 0 {
				check(log.Sync())
			}
		}
	})
	check(log.Close())

	reader, read := must(logfile.Open(must(logfile.Sessions(dir))[0])), 0
	defer reader.Close()
	for s, err := range reader.Steps(0) {
		check(err)
		expectSighting(read, s.Input().Data)
		read++
	}
	expect("messages in the log", read, n)
	return rate(n, took)
}

func appendToWAL(t *trial, n int) float64 {
	log, events := must(wal.Open(t.dir(), &wal.Options{NoCopy: true})), sightings(n)
	defer log.Close()
	took := timed(func() {
		var batch wal.Batch
		index := uint64(0)
		for l := range events {
			index++
			if batch.Write(index, l.data); index%syncEvery == 0 {
				check(log.WriteBatch(&batch)) // syncs, and empties the batch
			}
		}
	})
	expect("entries in the log", must(log.LastIndex()), uint64(n))
	expectSighting(n-1, must(log.Read(uint64(n))))
	return rate(n, took)
}

func appendPacked(t *trial, n int) float64 {
	s, ctx, batches := t.startStream(false, jetstream.NoCompression), t.context(), packed(sightings(n))
	took := timed(func() { s.publish(ctx, batches) })
	expect("batches in the stream", s.length(ctx), n/packSize)
	return rate(n, took)
}

// compressedStreamSize returns the bytes per message of a session's commands and events in JetStream.
func compressedStreamSize(t *trial, session node) float64 {
	s, ctx := t.startStream(false, jetstream.S2Compression), t.context()
	expect("messages published", s.publish(ctx, session.letters(t)), sessionLength)

	// JetStream compresses a file once it is full, so fill the last one.
	files := func() int { return len(must(filepath.Glob(filepath.Join(s.dir, "*/*/streams/app/msgs/*.blk")))) }
	for before := files(); files() == before; {
		s.publish(ctx, sightings(1000))
	}
	size := diskUse(s.dir)
	for before := int64(0); size != before; {
		time.Sleep(time.Second)
		before, size = size, diskUse(s.dir)
	}
	return float64(size) / float64(s.length(ctx))
}

// diskUse adds up the files under dir, except any that vanish meanwhile.
func diskUse(dir string) (size int64) {
	check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	}))
	return size
}
