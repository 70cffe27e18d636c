// Package cursor reads the varints and counted bytes that logs and slots are
// made of.
package cursor

import (
	"encoding/binary"
	"math"
)

// Cursor reads Data from the start. A read that fails returns zero and sets Bad,
// which stays set, so that a caller checks once and not after each field.
type Cursor struct {
	Data []byte
	At   int // how many bytes have been read
	Bad  bool
}

// Uvarint reads an unsigned number.
func (c *Cursor) Uvarint() uint64 {
	if c.At < len(c.Data) && c.Data[c.At] < 0x80 { // most numbers take one byte
		c.At++
		return uint64(c.Data[c.At-1])
	}
	v, n := binary.Uvarint(c.Rest())
	c.At, c.Bad = c.At+max(n, 0), c.Bad || n <= 0
	return v
}

// Varint reads a signed number.
func (c *Cursor) Varint() int64 {
	v := c.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Int reads a signed number that must fit an int.
func (c *Cursor) Int() int {
	v := c.Varint()
	c.Bad = c.Bad || v < math.MinInt || v > math.MaxInt
	return int(v)
}

// Take returns the next n bytes without copying them, or nil if n is 0.
func (c *Cursor) Take(n uint64) []byte {
	if n == 0 || n > uint64(len(c.Data)-c.At) {
		c.Bad = c.Bad || n > 0
		return nil
	}
	start := c.At
	c.At += int(n)
	return c.Data[start:c.At:c.At]
}

// Text reads a length, and takes that many bytes.
func (c *Cursor) Text() []byte { return c.Take(c.Uvarint()) }

// Rest returns the bytes that have not been read.
func (c *Cursor) Rest() []byte { return c.Data[c.At:] }

// AppendText appends what [Cursor.Text] reads.
func AppendText[T string | []byte](buf []byte, text T) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(text))), text...)
}

// Names keeps one copy of each name that is read through it, up to maxNames of
// at most maxName bytes. The zero value is ready to use.
type Names map[string]string

const maxNames, maxName = 4096, 256

// Read reads a text as a string.
func (n *Names) Read(c *Cursor) string {
	text := c.Text()
	if len(text) == 0 || len(text) > maxName {
		return string(text)
	}
	name, known := (*n)[string(text)]
	if !known {
		if *n == nil || len(*n) >= maxNames {
			*n = Names{}
		}
		name = string(text)
		(*n)[name] = name
	}
	return name
}
