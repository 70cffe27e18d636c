package slotfile

import (
	"sync"

	"github.com/reprise/reprise/internal/boltimage"
	"github.com/reprise/reprise/internal/parallel"
)

// batchSize is how many entries of a new file are packed at a time.
const batchSize = 4096

// batch is some edits, ready to be written.
type batch struct {
	edits []edit
	pairs [][]boltimage.Pair // for each edit, of each put
}

// packer makes the values of a draft's entries.
type packer struct {
	*draft
	dictionary dictionary
	compressor func() (*compressor, error)
}

func (d *draft) packer() *packer {
	return &packer{d, newDictionary(d.head.Dictionary), sync.OnceValues(newCompressor)}
}

func (p *packer) batch(edits []edit) (batch, error) {
	b := batch{edits, make([][]boltimage.Pair, len(edits))}
	for i, e := range edits {
		values := make([][]byte, len(e.put))
		pack, share := p.packRecords, 256
		if e.bucket == piecesBucket {
			pack, share = p.packPieces, 2
		}
		err := parallel.Shares(len(values), share, func(from, to int) error { return pack(values[from:to], e.put[from:to]) })
		if err != nil {
			return batch{}, err
		}
		b.pairs[i] = make([]boltimage.Pair, len(values))
		for j := range values {
			b.pairs[i][j] = boltimage.Pair{Key: e.put[j].key[:], Value: values[j]}
		}
		if e.bucket == piecesBucket {
			rememberPieces(e.put, values)
		}
	}
	return b, nil
}

func (p *packer) packRecords(values [][]byte, entries []entry) error {
	size := 0
	for _, e := range entries {
		r, content := p.record(e.index)
		size += maxValueOverhead + len(r.Type) + len(r.Process) + len(content)
	}
	free, buf := make([]byte, 0, size), scratch.Get().(*shortBuffer)
	defer scratch.Put(buf)
	for i, e := range entries {
		r, content := p.record(e.index)
		form := formPlain
		switch {
		case len(r.State) >= longState:
			form = formPieces
		case worthSqueezing(len(r.State), len(p.records)):
			form, content = p.dictionary.squeeze(buf, content)
		}
		values[i] = append(appendFields(append(little.AppendUint64(free, e.sum), byte(form)), r), content...)
		free = values[i][len(values[i]):]
	}
	return nil
}

var scratch = sync.Pool{New: func() any { return new(shortBuffer) }}

func (p *packer) packPieces(values [][]byte, entries []entry) error {
	recent := recentPieces()
	for i, e := range entries {
		if values[i] = p.packed[e.key]; values[i] == nil {
			values[i] = recent[e.key]
		}
		if values[i] == nil {
			z, err := p.compressor()
			if err != nil {
				return err
			}
			values[i] = p.pieces[e.index].value(z)
		}
	}
	return nil
}

// size returns about how many bytes the batch adds to a file.
func (b batch) size() (size int) {
	for _, pairs := range b.pairs {
		for _, p := range pairs {
			size += elementSize + keySize + len(p.Value)
		}
	}
	return size
}
